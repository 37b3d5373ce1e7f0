#include "image/codecs/png_writer.h"

#include <png.h>

#include <string>

#include "image/codecs/mask.h"
#include "seekless/error.h"

namespace seekless::image {

std::vector<uint8_t> WritePng(const void* pixels, Size size, int channels, bool is_wide) {
  constexpr png_uint_32 kFormats[] = {PNG_FORMAT_GRAY, PNG_FORMAT_GA, PNG_FORMAT_RGB, PNG_FORMAT_RGBA};
  png_image header = {};
  header.version = PNG_IMAGE_VERSION;
  header.width = size.width;
  header.height = size.height;
  header.format = is_wide ? PNG_FORMAT_LINEAR_Y : kFormats[channels - 1];
  png_alloc_size_t bytes = PNG_IMAGE_PNG_SIZE_MAX(header);
  std::vector<uint8_t> file(bytes);
  if (png_image_write_to_memory(&header, file.data(), &bytes, 0, pixels, 0, nullptr) == 0) {
    throw CorruptDataError(std::string("the pixels cannot be written as a PNG: ") + header.message);
  }
  file.resize(bytes);
  return file;
}

std::vector<uint8_t> EncodeMaskAsPng(const Planes& mask) {
  std::vector<uint16_t> words(DivideRoundingUp(static_cast<int>(PixelsOf(mask.size())) * mask.channels, 2));
  auto* next = reinterpret_cast<uint8_t*>(words.data());
  for (int y = 0; y < mask.height; ++y) {
    for (int x = 0; x < mask.width; ++x) {
      for (int plane = 0; plane < mask.channels; ++plane) *next++ = mask.Row(plane, y)[x];
    }
  }
  return WritePng(words.data(), mask.size(), 1, /*is_wide=*/mask.channels > 1);
}

}  // namespace seekless::image
