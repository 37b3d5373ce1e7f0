// Pixels as a file stores them: any number of bands, each a plane of numbers of one type.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string_view>

#include "image/planes.h"
#include "seekless/types.h"

namespace seekless::image {

inline constexpr int kMaxBands = 256;
inline constexpr uint64_t kMaxBandsBytes = uint64_t{2} << 30;  // of one image

inline uint64_t BytesOf(PixelType type, Size size) {
  return static_cast<uint64_t>(PixelsOf(size)) * type.bands * ElementBytes(type.dtype);
}

// A view of numbers that someone else owns. Their type is uint8, uint16, int16 or float32.
struct Bands {
  Planes bytes;  // a plane for each band, whose width counts bytes
  DataType dtype = DataType::kUint8;

  // Dense bands with unspecified contents. The image is within the limits on pixels and bytes.
  static Bands In(PlaneBuffer& buffer, PixelType type, Size size) {
    return {buffer.Reset(type.bands, {size.width * static_cast<int>(ElementBytes(type.dtype)), size.height}),
            type.dtype};
  }

  int count() const { return bytes.channels; }
  int number_bytes() const { return static_cast<int>(ElementBytes(dtype)); }
  PixelType type() const { return {count(), dtype}; }
  Size size() const { return {bytes.width / number_bytes(), bytes.height}; }

  template <typename Number>
  Number* Row(int band, int y) const {
    return reinterpret_cast<Number*>(bytes.Row(band, y));
  }
  Bands Crop(const Box& box) const {
    return {bytes.Crop({box.left * number_bytes(), box.top, box.right * number_bytes(), box.bottom}), dtype};
  }
};

// Calls `use` with a zero of the C++ type that holds a band's numbers.
template <typename Use>
void WithNumberType(DataType dtype, const Use& use) {
  if (dtype == DataType::kUint8) return use(uint8_t{});
  if (dtype == DataType::kUint16) return use(uint16_t{});
  if (dtype == DataType::kInt16) return use(int16_t{});
  use(float{});
}

// What a file's header says about its bands. By default, that they are 8-bit RGB.
struct BandInfo {
  PixelType type;
  bool is_rgb = true;      // whether the first three bands are red, green and blue; otherwise the first counts as grey
  bool has_alpha = false;  // whether one band follows those, which is their opacity
  bool is_deep = false;    // whether they are measurements, which 8-bit RGB would ruin
  // For bands that are not plain: whether a PNG or TIFF of them could stand for the file. It could not if the file has
  // further frames, a transparent colour, or numbers whose white is not the largest of their type.
  bool is_whole = true;
  std::string_view obstacle;  // what the file holds that keeps its bands from being read, if anything

  int colour_bands() const { return is_rgb ? 3 : 1; }
  // Whether the bands are all in the RGB that an ordinary decoding gives.
  bool is_plain() const { return type.dtype == DataType::kUint8 && type.bands == colour_bands(); }

  // Grey, grey and alpha, RGB or RGBA, of 8 or 16 bits.
  static BandInfo OfPicture(int bands, bool is_wide) {
    return {.type = {bands, is_wide ? DataType::kUint16 : DataType::kUint8},
            .is_rgb = bands >= 3,
            .has_alpha = bands % 2 == 0,
            .is_deep = is_wide && bands < 3};
  }
};

// Throws CorruptDataError if such bands are over a limit.
void CheckBandsFit(PixelType type, Size size);

// Fills a row of every band from `pixels`, in which the bands are interleaved and need not be aligned.
void SplitBands(const uint8_t* pixels, const Bands& out, int y);
// Writes all the numbers as height x width x bands.
void InterleaveBands(const Bands& bands, uint8_t* out);

// Fills three planes with the 8-bit RGB that decoding a plain file of these bands gives.
void BandsToRgb(const Bands& bands, bool is_rgb, const Planes& out);

}  // namespace seekless::image
