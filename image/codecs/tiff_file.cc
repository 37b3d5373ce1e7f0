#include "image/codecs/tiff_file.h"

#include <algorithm>
#include <cstdio>
#include <mutex>

#include "image/codecs/decoders.h"
#include "seekless/error.h"

namespace seekless::image {

TiffFile::TiffFile(std::span<const uint8_t> file) : file_(file) {
  const auto write = [](thandle_t, void*, tmsize_t) -> tmsize_t { return -1; };
  const auto close = [](thandle_t) { return 0; };
#if TIFFLIB_VERSION >= 20221213  // 4.5
  constexpr tmsize_t kMaxAllocationBytes = tmsize_t{1} << 30;
  TIFFOpenOptions* options = TIFFOpenOptionsAlloc();
  TIFFOpenOptionsSetMaxSingleMemAlloc(options, kMaxAllocationBytes);
  TIFFOpenOptionsSetErrorHandlerExtR(options, OnError, this);
  TIFFOpenOptionsSetWarningHandlerExtR(
      options, [](TIFF*, void*, const char*, const char*, va_list) { return 1; }, nullptr);
  tiff_ = TIFFClientOpenExt("TIFF", "r", this, Read, write, Seek, close, Length, nullptr, nullptr, options);
  TIFFOpenOptionsFree(options);
#else
  // Older versions have only handlers for the whole process.
  static std::once_flag silenced;
  std::call_once(silenced, [] {
    TIFFSetErrorHandler(nullptr);
    TIFFSetWarningHandler(nullptr);
  });
  tiff_ = TIFFClientOpen("TIFF", "r", this, Read, write, Seek, close, Length, nullptr, nullptr);
#endif
  if (tiff_ == nullptr) Fail();
}

void TiffFile::Fail() const { throw CorruptDataError(std::string("damaged or unsupported TIFF: ") + cause_); }

tmsize_t TiffFile::Read(thandle_t handle, void* out, tmsize_t wanted) {
  auto& self = *static_cast<TiffFile*>(handle);
  if (self.position_ >= self.file_.size()) return 0;
  const size_t bytes = std::min<size_t>(wanted, self.file_.size() - self.position_);
  std::copy_n(self.file_.data() + self.position_, bytes, static_cast<uint8_t*>(out));
  self.position_ += bytes;
  return static_cast<tmsize_t>(bytes);
}

toff_t TiffFile::Seek(thandle_t handle, toff_t offset, int whence) {
  auto& self = *static_cast<TiffFile*>(handle);
  return self.position_ = offset + (whence == SEEK_SET ? 0 : whence == SEEK_CUR ? self.position_ : self.file_.size());
}

toff_t TiffFile::Length(thandle_t handle) { return static_cast<TiffFile*>(handle)->file_.size(); }

int TiffFile::OnError(TIFF*, void* handle, const char*, const char* format, va_list arguments) {
  auto& self = *static_cast<TiffFile*>(handle);
  std::vsnprintf(self.cause_, sizeof(self.cause_), format, arguments);
  std::replace_if(
      std::begin(self.cause_), std::end(self.cause_), [](char c) { return c != 0 && (c < ' ' || c > '~'); }, ' ');
  return 1;
}

Size TiffChunkSize(const TiffFile& tiff, Size image) {
  if (!TIFFIsTiled(tiff.get())) {
    return {image.width,
            static_cast<int>(std::clamp<uint32_t>(tiff.Field<uint32_t>(TIFFTAG_ROWSPERSTRIP), 1, image.height))};
  }
  constexpr int kLargestUsualTile = 2048;
  const Size tile =
      CheckedImageSize("TIFF tile", tiff.Field<uint32_t>(TIFFTAG_TILEWIDTH), tiff.Field<uint32_t>(TIFFTAG_TILELENGTH));
  if (tile.width > std::max(2 * image.width, kLargestUsualTile) ||
      tile.height > std::max(2 * image.height, kLargestUsualTile)) {
    throw CorruptDataError("damaged TIFF: its tiles are far larger than the image");
  }
  return tile;
}

void CheckTiffChunkBytes(uint64_t bytes) {
  if (bytes > uint64_t{1} << 30) throw CorruptDataError("a strip or tile of the TIFF is over the limit of 1 GiB");
}

void ReadTiffChunk(const TiffFile& tiff, const Box& box, int plane, std::span<uint8_t> out) {
  TIFF* const file = tiff.get();
  const auto wanted = static_cast<tmsize_t>(out.size());
  const tmsize_t got =
      TIFFIsTiled(file)
          ? TIFFReadEncodedTile(file, TIFFComputeTile(file, box.left, box.top, 0, plane), out.data(), wanted)
          : TIFFReadEncodedStrip(file, TIFFComputeStrip(file, box.top, plane), out.data(), wanted);
  if (got != wanted) tiff.Fail();
}

int TiffOrientation(const TiffFile& tiff) {
  const int orientation = tiff.Field<uint16_t>(TIFFTAG_ORIENTATION);
  return orientation >= 2 && orientation <= 8 ? orientation : 1;
}

}  // namespace seekless::image
