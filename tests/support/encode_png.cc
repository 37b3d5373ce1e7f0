#include "tests/support/encode_png.h"

#include <png.h>

#include <string>

#include "seekless/error.h"

namespace seekless::testing {

std::vector<uint8_t> EncodePng(const image::Planes& image) {
  std::vector<uint8_t> pixels;
  pixels.reserve(static_cast<size_t>(image.channels) * image.width * image.height);
  for (int y = 0; y < image.height; ++y) {
    for (int x = 0; x < image.width; ++x) {
      for (int channel = 0; channel < image.channels; ++channel) pixels.push_back(image.Row(channel, y)[x]);
    }
  }
  png_image header = {};
  header.version = PNG_IMAGE_VERSION;
  header.width = image.width;
  header.height = image.height;
  header.format = image.channels == 1 ? PNG_FORMAT_GRAY : PNG_FORMAT_RGB;
  png_alloc_size_t bytes = PNG_IMAGE_PNG_SIZE_MAX(header);
  std::vector<uint8_t> file(bytes);
  if (png_image_write_to_memory(&header, file.data(), &bytes, 0, pixels.data(), 0, nullptr) == 0) {
    throw Error(std::string("cannot encode a PNG: ") + header.message);
  }
  file.resize(bytes);
  return file;
}

}  // namespace seekless::testing
