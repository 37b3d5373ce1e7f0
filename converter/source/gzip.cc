#include "converter/source/gzip.h"

#include <algorithm>

namespace seekless::converter {
namespace {

constexpr size_t kInflatedBlockBytes = 256 << 10;
constexpr uint64_t kLeastZerosOfDamage = 10 << 10;  // between two members. It is the size of a tar's record.
constexpr int kGzipWindowBits = MAX_WBITS + 16;

bool StartsAsGzip(format::Bytes bytes) { return format::AsText(bytes).starts_with("\x1f\x8b"); }

}  // namespace

GzipFilter::~GzipFilter() {
  if (!output_.empty()) inflateEnd(&stream_);
}

std::optional<format::Bytes> GzipFilter::Next() {
  if (state_ == State::kPlain) return input_();
  if (state_ == State::kNew) {
    const std::optional<format::Bytes> first = input_();
    state_ = first && StartsAsGzip(*first) ? State::kInMember : State::kPlain;
    if (state_ == State::kPlain || !first) return first;
    output_.resize(kInflatedBlockBytes);
    if (inflateInit2(&stream_, kGzipWindowBits) != Z_OK) return {};
    Feed(*first);
  }
  return Inflate();
}

void GzipFilter::Feed(format::Bytes block) {
  stream_.next_in = const_cast<uint8_t*>(block.data());
  stream_.avail_in = block.size();
}

std::optional<format::Bytes> GzipFilter::Inflate() {
  while (state_ != State::kCorrupt) {
    if (stream_.avail_in == 0) {
      const std::optional<format::Bytes> block = input_();
      if (!block || block->empty()) return state_ == State::kBetweenMembers ? block : std::nullopt;
      Feed(*block);
    }
    if (state_ == State::kBetweenMembers) {
      // Some programs pad a file with zeros, and cat may have joined another to it.
      const size_t zeros = format::AsText({stream_.next_in, stream_.avail_in}).find_first_not_of('\0');
      if (zeros != 0) {
        const size_t passed = std::min<size_t>(zeros, stream_.avail_in);
        Feed({stream_.next_in + passed, stream_.avail_in - passed});
        padding_ += passed;
        continue;
      }
      if (padding_ >= kLeastZerosOfDamage) break;
      padding_ = 0;
      inflateReset(&stream_);
    }
    stream_.next_out = output_.data();
    stream_.avail_out = output_.size();
    const int status = inflate(&stream_, Z_NO_FLUSH);
    state_ = status == Z_OK ? State::kInMember : status == Z_STREAM_END ? State::kBetweenMembers : State::kCorrupt;
    if (stream_.avail_out < output_.size()) return format::Bytes(output_).first(output_.size() - stream_.avail_out);
  }
  return {};
}

}  // namespace seekless::converter
