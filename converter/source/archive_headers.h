// What the raw bytes of tar and zip headers say, and libarchive does not.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <string_view>

#include "system/descriptor.h"

namespace seekless::converter {

inline constexpr uint64_t kTarBlockBytes = 512;
// The end marker and the padding of the largest records that tar is run with.
inline constexpr uint64_t kMostTarPaddingBytes = (1 << 20) + 2 * kTarBlockBytes;

// Whether the last `zeros` bytes of `tar_bytes` can be the end of a tar, to which cat has joined another.
bool CanEndTar(uint64_t tar_bytes, uint64_t zeros);

// libarchive composes the accents of a name, but extracting keeps them apart, and the two forms sort differently.
// Each gives `name` as the header spells it, or unchanged if the header has no other spelling of it.
std::string PaxSpelling(std::string_view header, std::string_view keyword, const std::string& name);
std::string ZipSpelling(std::string_view up_to_data, const std::string& name);

// Throws Error, with the way to a file that can be read, for one part of a split archive, and for 7z and RAR.
void RefuseUnreadableArchive(const std::filesystem::path& path, const system::Descriptor& file);

}  // namespace seekless::converter
