// The directory at the end of a zip, of which libarchive tells nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "system/descriptor.h"

namespace seekless::converter {

// So many of a zip's last bytes hold the records that locate its directory, and the longest comment.
inline constexpr uint64_t kZipTailBytes = 66 << 10;

struct ZipEnd {
  uint64_t entries = 0;
  uint64_t directory_at = 0;  // in the file
  uint64_t directory_bytes = 0;
  uint64_t prefix_bytes = 0;  // that stand in front of the zip, such as a program or another zip
};

// `tail` is the last bytes of a file that has `file_bytes`.
std::optional<ZipEnd> ParseZipEnd(std::string_view tail, uint64_t file_bytes);

struct ZipMember {
  uint64_t header_at = 0;  // in the file
  std::string name;
};

// In the order of the file. Empty if the directory is damaged.
std::vector<ZipMember> ReadZipDirectory(const system::Descriptor& file, const ZipEnd& end);

}  // namespace seekless::converter
