#include "format/compression.h"

#include <zstd.h>

#include <memory>
#include <new>
#include <string>

namespace seekless::format {
namespace {

constexpr int kZstdLevel = 3;
// A zstd block takes at least 4 bytes, and holds at most 128 KiB.
constexpr size_t kMaxZstdRatio = 32768;

}  // namespace

void Compress(Bytes raw, std::vector<uint8_t>& out) {
  out.resize(ZSTD_compressBound(raw.size()));
  const size_t bytes = ZSTD_compress(out.data(), out.size(), raw.data(), raw.size(), kZstdLevel);
  if (ZSTD_isError(bytes)) throw Error(std::string("zstd cannot compress: ") + ZSTD_getErrorName(bytes));
  out.resize(bytes);
}

void Decompress(Bytes frame, size_t raw_bytes, std::vector<uint8_t>& out) {
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> context(ZSTD_createDCtx(), ZSTD_freeDCtx);
  if (!context) throw std::bad_alloc();
  if (raw_bytes / kMaxZstdRatio <= frame.size() && ZSTD_getFrameContentSize(frame.data(), frame.size()) == raw_bytes) {
    out.resize(raw_bytes);
    if (ZSTD_decompressDCtx(context.get(), out.data(), out.size(), frame.data(), frame.size()) == raw_bytes) return;
  }
  throw CorruptDataError("the compressed data does not hold the stated bytes");
}

}  // namespace seekless::format
