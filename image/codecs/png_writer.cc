#include "image/codecs/png_writer.h"

#include <png.h>

#include <functional>
#include <new>

#include "image/codecs/mask.h"

namespace seekless::image {
namespace {

void StateColourSpace(png_structp png, png_infop info, bool is_wide) {
  if (!is_wide) return png_set_sRGB(png, info, PNG_sRGB_INTENT_PERCEPTUAL);
  png_set_gAMA_fixed(png, info, PNG_GAMMA_LINEAR);
  png_set_cHRM_fixed(png, info, 31270, 32900, 64000, 33000, 30000, 60000, 15000, 6000);  // the primaries of sRGB
}

std::vector<uint8_t> WritePngRows(Size size, int channels, bool is_wide, PngStyle style,
                                  const std::function<const uint8_t*(int y)>& row) {
  constexpr int kColourTypes[] = {PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GA, PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGBA};
  // The file gets all the memory that it can need beforehand, since libpng cannot pass an exception on.
  const size_t pixel_bytes = (static_cast<size_t>(size.width) * channels * (is_wide ? 2 : 1) + 1) * size.height;
  std::vector<uint8_t> file;
  file.reserve(pixel_bytes + pixel_bytes / 64 + 1024);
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
  png_set_IHDR(png, info, size.width, size.height, is_wide ? 16 : 8, kColourTypes[channels - 1], PNG_INTERLACE_NONE,
               PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  if (style.states_colour_space) StateColourSpace(png, info, is_wide);
  if (!style.is_compressed) {
    png_set_compression_level(png, 0);
    png_set_filter(png, 0, PNG_FILTER_NONE);
  }
  png_write_info(png, info);
  if (is_wide) png_set_swap(png);
  for (int y = 0; y < size.height; ++y) png_write_row(png, row(y));
  png_write_end(png, nullptr);
  png_destroy_write_struct(&png, &info);
  return file;
}

}  // namespace

std::vector<uint8_t> WritePng(const uint8_t* pixels, Size size, int channels, bool is_wide, PngStyle style) {
  const size_t row_bytes = static_cast<size_t>(size.width) * channels * (is_wide ? 2 : 1);
  return WritePngRows(size, channels, is_wide, style, [&](int y) { return pixels + y * row_bytes; });
}

std::vector<uint8_t> WritePng(const Planes& planes, PngStyle style) {
  const bool is_wide = planes.channels == 2;
  std::vector<uint8_t> row(static_cast<size_t>(planes.channels) * planes.width);
  return WritePngRows(planes.size(), is_wide ? 1 : planes.channels, is_wide, style, [&](int y) {
    const size_t step = planes.channels;
    for (int plane = 0; plane < planes.channels; ++plane) {
      const uint8_t* from = planes.Row(plane, y);
      for (uint8_t *to = row.data() + plane, *end = row.data() + row.size(); to < end; to += step) *to = *from++;
    }
    return row.data();
  });
}

std::vector<uint8_t> EncodeMaskAsPng(const Planes& mask) { return WritePng(mask, {.states_colour_space = true}); }

}  // namespace seekless::image
