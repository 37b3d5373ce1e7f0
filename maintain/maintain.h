// The functions of seekless/verify.h that tests run on a faulty file system.
#pragma once

#include "seekless/verify.h"
#include "system/file.h"

namespace seekless::maintain {

VerifyReport Verify(system::FileSystem& fs, const Path& path, const VerifyOptions& options);
RepairReport Repair(system::FileSystem& fs, const Path& pack, const RepairOptions& options);

}  // namespace seekless::maintain
