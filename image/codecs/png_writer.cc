#include <png.h>

#include <string>

#include "image/codecs/mask.h"
#include "seekless/error.h"

namespace seekless::image {

std::vector<uint8_t> EncodeMaskAsPng(const Planes& mask) {
  std::vector<uint16_t> words(DivideRoundingUp(static_cast<int>(PixelsOf(mask.size())) * mask.channels, 2));
  auto* next = reinterpret_cast<uint8_t*>(words.data());
  for (int y = 0; y < mask.height; ++y) {
    for (int x = 0; x < mask.width; ++x) {
      for (int plane = 0; plane < mask.channels; ++plane) *next++ = mask.Row(plane, y)[x];
    }
  }
  png_image header = {};
  header.version = PNG_IMAGE_VERSION;
  header.width = mask.width;
  header.height = mask.height;
  header.format = mask.channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_LINEAR_Y;
  png_alloc_size_t bytes = PNG_IMAGE_PNG_SIZE_MAX(header);
  std::vector<uint8_t> file(bytes);
  if (png_image_write_to_memory(&header, file.data(), &bytes, 0, words.data(), 0, nullptr) == 0) {
    throw CorruptDataError(std::string("the mask cannot be written as a PNG: ") + header.message);
  }
  file.resize(bytes);
  return file;
}

}  // namespace seekless::image
