// The closing summary of pack-imagenet, on stdout.
#pragma once

#include <string>
#include <vector>

#include "seekless/convert.h"

namespace seekless::tools {

struct Report {
  std::string pack;  // as the user named it
  ConvertResult result;
  std::vector<std::string> notices;
  double seconds = 0;
  bool is_append = false;
};

// For stderr.
std::vector<std::string> LeftOutLines(const std::vector<RejectedFile>& files);

void PrintTextReport(const Report& report);
void PrintJsonReport(const Report& report);

}  // namespace seekless::tools
