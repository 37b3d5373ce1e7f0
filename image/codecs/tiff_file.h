// A TIFF file in memory, opened with libtiff.
#pragma once

#include <tiffio.h>

#include <cstdarg>
#include <cstdint>
#include <span>
#include <string>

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

}  // namespace seekless::image
