// Inflates gzip with zlib, which, unlike libarchive, checks the checksum.
#pragma once

#include <zlib.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "format/bytes.h"

namespace seekless::converter {

// Gives the next bytes of a stream, which last until the next call: no bytes at its end, and nothing on failure.
using BlockStream = std::function<std::optional<format::Bytes>()>;

// Passes a stream through, and inflates it if it starts as gzip.
class GzipFilter {
 public:
  explicit GzipFilter(BlockStream input) : input_(std::move(input)) {}
  GzipFilter(const GzipFilter&) = delete;
  ~GzipFilter();

  // As a BlockStream.
  std::optional<format::Bytes> Next();

  bool inflates() const { return !output_.empty(); }
  // Whether it failed on wrong bytes, and not on missing ones. Then what it gave before may be wrong too.
  bool corrupt() const { return state_ == State::kCorrupt; }

 private:
  enum class State { kNew, kPlain, kInMember, kBetweenMembers, kCorrupt };

  void Feed(format::Bytes block);
  std::optional<format::Bytes> Inflate();

  BlockStream input_;
  State state_ = State::kNew;
  z_stream stream_{};
  uint64_t padding_ = 0;  // the zeros since the last member
  std::vector<uint8_t> output_;
};

}  // namespace seekless::converter
