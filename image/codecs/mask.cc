#include "image/codecs/mask.h"

#include <algorithm>

#include "image/codecs/codecs.h"
#include "image/codecs/decoders.h"
#include "seekless/error.h"

namespace seekless::image {

Planes DecodeMask(std::span<const uint8_t> file, PlaneBuffer& buffer) {
  const std::optional<Codec> codec = SniffCodec(file);
  if (codec && FormatOf(*codec).decode_mask != nullptr) return FormatOf(*codec).decode_mask(file, buffer);
  throw CorruptDataError(file.empty() ? "the file is empty" : "a mask must be a PNG, GIF, BMP or TIFF file");
}

void RefuseJpegAsMask() {
  throw CorruptDataError(
      "it is a JPEG, whose compression puts wrong indices along every edge of a mask. Saving it as a PNG would keep "
      "those errors. If it should have two values, make each pixel above 127 a 1 and the others 0, and save that as a "
      "PNG");
}

void RefuseColoursAsMask() {
  throw CorruptDataError(
      "it is in true colour, and a mask must hold indices. Look up each colour's class in the dataset's table of "
      "colours, and save those numbers as a grey PNG. Converting it to grey or to a palette gives other numbers");
}

void RefuseMaskInAlpha() {
  throw CorruptDataError("only its alpha channel varies, and a mask's is not read. Save that channel as a grey PNG");
}

Planes OnlyPlaneOfIndices(Planes dense) {
  const uint8_t* const others = dense.Row(1, 0);
  const uint8_t* const end = dense.Row(dense.channels, 0);
  if (!std::equal(others, end, dense.data) && std::any_of(others, end, [](uint8_t level) { return level != 0; })) {
    RefuseColoursAsMask();
  }
  dense.channels = 1;
  return dense;
}

bool IsBlank(const Planes& dense) {
  for (int plane = 0; plane < dense.channels; ++plane) {
    if (!std::equal(dense.Row(plane, 0) + 1, dense.Row(plane + 1, 0), dense.Row(plane, 0))) return false;
  }
  return true;
}

void ResizeMask(const Planes& mask, const Planes& out) {
  const auto under_centre = [](int place, int from, int to) {
    return static_cast<int>((2 * int64_t{place} + 1) * from / (2 * int64_t{to}));
  };
  std::vector<int> columns(out.width);
  for (int x = 0; x < out.width; ++x) columns[x] = under_centre(x, mask.width, out.width);
  for (int plane = 0; plane < out.channels; ++plane) {
    for (int y = 0; y < out.height; ++y) {
      const uint8_t* const row = mask.Row(plane, under_centre(y, mask.height, out.height));
      std::transform(columns.begin(), columns.end(), out.Row(plane, y), [&](int x) { return row[x]; });
    }
  }
}

}  // namespace seekless::image
