// The format's version and limits. spec.md states each of them.
#pragma once

#include <cstdint>
#include <string>

#include "seekless/error.h"

namespace seekless::format {

inline constexpr uint32_t kVersion = 1;

inline constexpr uint32_t kMaxIds = 0x7fffffff;
inline constexpr uint32_t kMaxShards = 100'000;
inline constexpr uint32_t kMaxClasses = 1 << 24;
inline constexpr uint32_t kMaxSide = 1 << 28;
inline constexpr uint32_t kMaxPathBytes = 0xffff;
inline constexpr uint32_t kMaxCauseBytes = 1024;
inline constexpr uint32_t kMaxFileBytes = 512 << 20;
inline constexpr uint32_t kMaxRecordBytes = 576 << 20;
inline constexpr uint64_t kMaxShardBytes = uint64_t{1} << 44;
inline constexpr uint64_t kMaxManifestBytes = 256 << 20;
inline constexpr size_t kMaxFields = 256;
inline constexpr size_t kMaxFieldNameBytes = 64;
inline constexpr size_t kMaxFieldNames = 1 << 20;  // of one field's tags, columns or labels
inline constexpr size_t kMaxArrayAxes = 8;
inline constexpr int kMaxJsonDepth = 16;
inline constexpr int kMaxJsonMembers = 256;

constexpr bool IsValidSide(uint32_t pixels) { return pixels >= 1 && pixels <= kMaxSide; }

// Intact bytes that need a later release. This is not damage, so nothing may repair or skip it.
class UnsupportedError : public Error {
 public:
  explicit UnsupportedError(const std::string& what) : Error(what + "; upgrade Seekless to read this pack") {}
  UnsupportedError(const std::string& file, const UnsupportedError& cause) : Error(file + ": " + cause.what()) {}
};

inline void CheckVersion(uint64_t version) {
  if (version == 0) throw CorruptDataError("there is no format version 0");
  if (version <= kVersion) return;
  throw UnsupportedError("format version " + std::to_string(version) + " is newer than " + std::to_string(kVersion));
}

}  // namespace seekless::format
