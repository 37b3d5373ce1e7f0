#include "image/codecs/png_writer.h"

#include <png.h>

#include <new>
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

std::vector<uint8_t> WritePng(const Planes& dense, bool compress) {
  const size_t row_bytes = static_cast<size_t>(dense.channels) * dense.width;
  std::vector<uint8_t> row(row_bytes);
  std::vector<uint8_t> file;
  const size_t pixel_bytes = (row_bytes + 1) * dense.height;
  file.reserve(pixel_bytes + pixel_bytes / 64 +
               1024);  // all that it can take, since libpng cannot pass an exception on
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, nullptr, nullptr);
  png_infop info = png_create_info_struct(png);
  if (info == nullptr || setjmp(png_jmpbuf(png)) != 0) {
    png_destroy_write_struct(&png, &info);
    throw std::bad_alloc();
  }
  const auto append = [](png_structp from, png_bytep bytes, size_t count) {
    auto* const to = static_cast<std::vector<uint8_t>*>(png_get_io_ptr(from));
    to->insert(to->end(), bytes, bytes + count);
  };
  png_set_write_fn(png, &file, append, [](png_structp) {});
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
  png_set_IHDR(png, info, dense.width, dense.height, 8, dense.channels == 1 ? PNG_COLOR_TYPE_GRAY : PNG_COLOR_TYPE_RGB,
               PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  if (!compress) {
    png_set_compression_level(png, 0);
    png_set_filter(png, 0, PNG_FILTER_NONE);
  }
  png_write_info(png, info);
  for (int y = 0; y < dense.height; ++y) {
    for (int plane = 0; plane < dense.channels; ++plane) {
      const uint8_t* from = dense.Row(plane, y);
      for (uint8_t *to = row.data() + plane, *end = row.data() + row_bytes; to < end; to += dense.channels)
        *to = *from++;
    }
    png_write_row(png, row.data());
  }
  png_write_end(png, nullptr);
  png_destroy_write_struct(&png, &info);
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
