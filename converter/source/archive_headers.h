// What the raw bytes of tar and zip headers say, and libarchive does not.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "system/descriptor.h"

namespace seekless::converter {

inline constexpr uint64_t kTarBlockBytes = 512;
// A tar ends with two blocks of zeros, and is then padded to a whole record, which as a rule has this size.
inline constexpr uint64_t kUsualTarRecordBytes = 20 * kTarBlockBytes;
inline constexpr uint64_t kMostUsualTarPadding = kUsualTarRecordBytes + kTarBlockBytes;

// Whether the last `zeros` bytes of `tar_bytes` can be the end of a tar with the usual records, or with none.
bool CanEndUsualTar(uint64_t tar_bytes, uint64_t zeros);
// The same for records of 32 KiB to 1 MiB, whose size is a power of two.
bool CanEndTarOfLargeRecords(uint64_t tar_bytes, uint64_t zeros);

// libarchive composes the accents of a name, but extracting keeps them apart, and the two forms sort differently.
// Each gives `name` as the header spells it, or unchanged if the header has no other spelling of it.
std::string PaxSpelling(std::string_view header, std::string_view keyword, const std::string& name);
std::string ZipSpelling(std::string_view up_to_data, const std::string& name);

// Whether the name in the last zip header of these bytes has been overwritten with zeros, even in part.
bool HasZeroedZipName(std::string_view up_to_data);

// Throws Error, with the way to a file that can be read, for one part of a split archive, and for 7z and RAR.
void RefuseUnreadableArchive(const std::filesystem::path& path, const system::Descriptor& file);

}  // namespace seekless::converter
