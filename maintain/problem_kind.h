#pragma once

#include <array>
#include <string>

namespace seekless::maintain {

// seekless/verify.h says what each means.
enum class ProblemKind { kManifest, kIndex, kShard, kSample, kImage, kSource, kLeftOut, kAltered, kPath };

// As Problem::kind has it.
inline std::string NameOf(ProblemKind kind) {
  constexpr std::array kNames = {"manifest", "index",    "shard",   "sample", "image",
                                 "source",   "left_out", "altered", "path"};
  return kNames.at(static_cast<size_t>(kind));
}

}  // namespace seekless::maintain
