// The functions of seekless/verify.h that tests run on a faulty file system.
#pragma once

#include "format/file.h"
#include "seekless/verify.h"

namespace seekless::converter {

VerifyReport Verify(format::FileSystem& fs, const format::Path& path, const VerifyOptions& options);
RepairReport Repair(format::FileSystem& fs, const format::Path& pack, const RepairOptions& options);

}  // namespace seekless::converter
