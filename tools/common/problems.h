// How the commands print a Problem.
#pragma once

#include <cstdio>
#include <string_view>
#include <vector>

#include "seekless/verify.h"

namespace seekless::tools {

// Prints lines such as "shard-00002.bin: sample 17 (cat/a.jpg): its record is damaged", abridged if they are many.
void PrintProblemLines(std::FILE* out, const std::vector<Problem>& problems, std::string_view prefix = "");

void PrintProblemsJson(const std::vector<Problem>& problems);

}  // namespace seekless::tools
