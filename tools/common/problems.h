// How the commands print a Problem.
#pragma once

#include <string>
#include <vector>

#include "common/json_output.h"
#include "seekless/verify.h"

namespace seekless::tools {

// "shard-00002.bin: sample 17 (cat/a.jpg): its record is damaged", safe on a terminal.
std::string ProblemLine(const Problem& problem);

Json ProblemsJson(const std::vector<Problem>& problems);

}  // namespace seekless::tools
