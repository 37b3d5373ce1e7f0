#include "maintain/verify/lost.h"

#include <cinttypes>
#include <cstdio>
#include <string_view>

#include "format/limits.h"

namespace seekless::maintain {
namespace {

// Release 0.1.0 wrote the record's place into the cause.
format::LostRecord RecordInCause(const std::string& cause) {
  format::LostRecord record;
  const int fields =
      std::sscanf(cause.c_str(), "lost to damage: record %16" SCNx64 ", %9" SCNu32 " bytes at %19" SCNu64,
                  &record.checksum, &record.bytes, &record.offset);
  return fields == 3 ? record : format::LostRecord();
}

}  // namespace

format::Hole LostHole(const format::Location& location, std::string path) {
  return {location.id, location.label, std::move(path), std::string(format::kLostCause),
          format::LostRecord{location.offset, location.bytes, location.checksum}};
}

std::optional<format::Location> LostLocation(const format::Hole& hole) {
  const format::LostRecord record = hole.lost ? *hole.lost : RecordInCause(hole.cause);
  if (record.bytes == 0 || record.offset > format::kMaxShardBytes) return std::nullopt;
  return format::Location{hole.id, hole.label, record.offset, record.bytes, record.checksum};
}

}  // namespace seekless::maintain
