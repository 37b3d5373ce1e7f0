// The functions of seekless/verify.h, on any volume or file system.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "seekless/verify.h"
#include "system/file.h"

namespace seekless::maintain {

// Checks the pack in `volume`, or only the file that `lone_shard` names.
VerifyReport Verify(const std::shared_ptr<const system::Volume>& volume, const std::optional<std::string>& lone_shard,
                    const VerifyOptions& options);
VerifyReport Verify(system::FileSystem& fs, const Path& path, const VerifyOptions& options);
RepairReport Repair(system::FileSystem& fs, const Path& pack, const RepairOptions& options);

}  // namespace seekless::maintain
