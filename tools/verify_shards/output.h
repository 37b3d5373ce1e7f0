// What verify-shards prints on stdout.
#pragma once

#include <filesystem>
#include <optional>

#include "seekless/verify.h"

namespace seekless::tools {

struct VerifyOutcome {
  std::filesystem::path path;
  VerifyOptions options;
  std::optional<RepairReport> repair;
  VerifyReport now;  // the state that the command leaves
  double seconds = 0;
};

// Whether every problem is an image that packing left out or altered, so that the pack itself is sound.
bool HasOnlyLossesOfPacking(const VerifyReport& report);

void PrintVerifyText(const VerifyOutcome& outcome);
void PrintVerifyJson(const VerifyOutcome& outcome);

}  // namespace seekless::tools
