// A TIFF file in memory, opened with libtiff.
#pragma once

#include <tiffio.h>

#include <cstdarg>
#include <cstdint>
#include <span>
#include <string>

#include "seekless/types.h"

namespace seekless::image {

// Keeps libtiff's messages off stderr, for the exception instead.
class TiffFile {
 public:
  // Throws CorruptDataError. `file` must outlive the object.
  explicit TiffFile(std::span<const uint8_t> file);
  TiffFile(const TiffFile&) = delete;
  ~TiffFile() { TIFFClose(tiff_); }

  TIFF* get() const { return tiff_; }

  // The tag's value, else the standard's default, else `fallback`. T is the type that libtiff documents for the tag.
  template <typename T>
  T Field(uint32_t tag, T fallback = 0) const {
    TIFFGetFieldDefaulted(tiff_, tag, &fallback);
    return fallback;
  }

  // Throws CorruptDataError with libtiff's last complaint.
  [[noreturn]] void Fail() const;

 private:
  static tmsize_t Read(thandle_t handle, void* out, tmsize_t wanted);
  static toff_t Seek(thandle_t handle, toff_t offset, int whence);
  static toff_t Length(thandle_t handle);
  static int OnError(TIFF*, void* handle, const char* module, const char* format, va_list arguments);

  std::span<const uint8_t> file_;
  uint64_t position_ = 0;
  char cause_[160] = "its data is truncated or invalid";
  TIFF* tiff_ = nullptr;
};

// These concern the current page. A chunk is a strip or a tile. They throw CorruptDataError.
Size TiffChunkSize(const TiffFile& tiff, Size image);
void CheckTiffChunkBytes(uint64_t bytes);
// Fills `out` from the chunk that starts at the corner of `box`.
void ReadTiffChunk(const TiffFile& tiff, const Box& box, int plane, std::span<uint8_t> out);
// Unlike that of other formats, a TIFF's orientation is always applied by Pillow.
int TiffOrientation(const TiffFile& tiff);

}  // namespace seekless::image
