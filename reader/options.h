// The checks of a reader's options that need no pack. They throw UsageError.
#pragma once

#include "seekless/reader.h"

namespace seekless::reader {

void CheckOptions(const ReaderOptions& options);
void CheckPlacement(const Placement& placement);

}  // namespace seekless::reader
