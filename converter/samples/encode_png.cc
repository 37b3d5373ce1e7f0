#include <fmt/core.h>

#include <algorithm>

#include "converter/fields/npy.h"
#include "format/fields.h"
#include "image/codecs/png_writer.h"
#include "image/codecs/tiff_bands.h"
#include "seekless/source.h"
#include "seekless/text.h"

std::vector<uint8_t> seekless::EncodePng(const Array& pixels) {
  const std::vector<int64_t>& shape = pixels.shape;
  const int64_t channels = shape.size() == 2 ? 1 : shape.size() == 3 ? shape[2] : 0;
  const bool is_wide = pixels.dtype == "uint16" && channels == 1;
  if ((pixels.dtype != "uint8" && !is_wide) || channels < 1 || channels > 4 || pixels.bytes.empty() ||
      pixels.bytes.size() != format::ArrayBytes({.dtype = pixels.dtype, .shape = shape})) {
    throw UsageError(
        fmt::format("pixels must be H x W or H x W x C of uint8, with up to 4 channels and 512 MiB, or H x W of "
                    "uint16, but these are {} {}",
                    Printable(pixels.dtype), converter::DescribeShape(shape)));
  }
  const Size size{static_cast<int>(shape[1]), static_cast<int>(shape[0])};
  // An append knows a sample by these bytes, so they must stay the same for the same pixels.
  return image::WritePng(pixels.bytes.data(), size, static_cast<int>(channels), is_wide, {.states_colour_space = true});
}

std::vector<uint8_t> seekless::EncodePixels(const Array& pixels) {
  const std::vector<int64_t>& shape = pixels.shape;
  const int64_t bands = shape.size() == 2 ? 1 : shape.size() == 3 ? shape[2] : 0;
  if (bands >= 1 && bands <= (pixels.dtype == "uint8" ? 4 : pixels.dtype == "uint16" ? 1 : 0)) return EncodePng(pixels);
  for (const DataType dtype : {DataType::kUint8, DataType::kUint16, DataType::kInt16, DataType::kFloat32}) {
    if (pixels.dtype != DataTypeName(dtype) || bands < 1 || bands > image::kMaxBands || pixels.bytes.empty() ||
        std::min(shape[0], shape[1]) < 1 ||
        pixels.bytes.size() != format::ArrayBytes({.dtype = pixels.dtype, .shape = shape})) {
      continue;
    }
    const Size size{static_cast<int>(shape[1]), static_cast<int>(shape[0])};
    return image::WriteTiff(pixels.bytes.data(), size, {.type = {static_cast<int>(bands), dtype}, .is_rgb = false});
  }
  throw UsageError(
      fmt::format("pixels must be H x W or H x W x C of uint8, uint16, int16 or float32, with up to {} bands and 512 "
                  "MiB, but these are {} {}",
                  image::kMaxBands, Printable(pixels.dtype), converter::DescribeShape(shape)));
}
