#include "image/codecs/number_filter.h"

#include <algorithm>
#include <array>
#include <bit>
#include <vector>

#include "image/codecs/tile_filter.h"

namespace seekless::image {
namespace {

// Turns the differences 0, -1, 1, -2 ... into 0, 1, 2, 3 ..., so that small ones have no high bytes.
template <typename Word>
Word Folded(Word difference) {
  return static_cast<Word>(difference << 1 ^ (0U - (difference >> (8 * sizeof(Word) - 1))));
}

template <typename Word>
Word Unfolded(Word folded) {
  return static_cast<Word>(folded >> 1 ^ (0U - (folded & 1U)));
}

// `above` is a row of zeros for the first row.
template <typename Word>
void FilterNumberRow(const Word* row, const Word* above, int width, int filter, Word* out) {
  const Word of_above = (filter & kMinusAbove) != 0 ? static_cast<Word>(~0U) : 0;
  const Word of_left = (filter & kMinusLeft) != 0 ? static_cast<Word>(~0U) : 0;
  const auto less_above = [&](int x) { return static_cast<Word>(row[x] - (above[x] & of_above)); };
  out[0] = less_above(0);
  for (int x = 1; x < width; ++x) out[x] = less_above(x) - (less_above(x - 1) & of_left);
  for (int x = 0; filter != 0 && x < width; ++x) out[x] = Folded(out[x]);
}

template <typename Word>
class NumberFilter {
 public:
  explicit NumberFilter(Size size) : size_(size), zeros_(size.width), row_(size.width) {}

  uint8_t Run(const Word* plane, uint8_t* out) {
    uint8_t best = 0;
    int64_t least = INT64_MAX;
    for (int filter = 0; filter < kMinusGreen; ++filter) {
      const int64_t weight = WeightOf(plane, filter);
      if (weight < least) best = filter;
      least = std::min(least, weight);
    }
    for (int y = 0; y < size_.height; ++y) {
      const Word* const row = Filtered(plane, y, best);
      for (size_t byte = 0; byte < sizeof(Word); ++byte) {
        uint8_t* const to = out + (byte * size_.height + y) * size_.width;
        for (int x = 0, width = size_.width; x < width; ++x) to[x] = row[x] >> 8 * byte;
      }
    }
    return best;
  }

 private:
  const Word* Filtered(const Word* plane, int y, int filter) {
    const Word* const row = plane + y * size_.width;
    FilterNumberRow(row, y == 0 ? zeros_.data() : row - size_.width, size_.width, filter, row_.data());
    return row_.data();
  }

  // The entropy of the bytes in every fourth row, less a constant. It is worked out in whole numbers, so that every
  // machine chooses alike: the bits of a float are nearly a linear function of its logarithm.
  int64_t WeightOf(const Word* plane, int filter) {
    std::array<std::array<int32_t, 256>, sizeof(Word)> counts = {};
    for (int y = std::min(1, size_.height - 1); y < size_.height; y += 4) {
      const Word* const row = Filtered(plane, y, filter);
      for (int x = 0; x < size_.width; ++x) {
        for (size_t byte = 0; byte < sizeof(Word); ++byte) ++counts[byte][row[x] >> 8 * byte & 0xff];
      }
    }
    int64_t weight = 0;
    for (const auto& of_byte : counts) {
      for (const int32_t count : of_byte) weight -= int64_t{count} * std::bit_cast<int32_t>(static_cast<float>(count));
    }
    return weight;
  }

  Size size_;
  std::vector<Word> zeros_;
  std::vector<Word> row_;
};

template <typename Word>
void FilterPlanesOf(const Planes& numbers, uint8_t* filters, const Planes& out) {
  NumberFilter<Word> filter({numbers.width / static_cast<int>(sizeof(Word)), numbers.height});
  for (int plane = 0; plane < numbers.channels; ++plane) {
    filters[plane] = filter.Run(reinterpret_cast<const Word*>(numbers.Row(plane, 0)), out.Row(plane, 0));
  }
}

template <typename Word>
void UnfilterPlaneOf(const uint8_t* __restrict bytes, ptrdiff_t width, ptrdiff_t count, int filter,
                     Word* __restrict out) {
  for (ptrdiff_t i = 0; i < count; ++i) {
    Word number = 0;
    for (size_t byte = 0; byte < sizeof(Word); ++byte) number |= static_cast<Word>(bytes[byte * count + i]) << 8 * byte;
    out[i] = filter == 0 ? number : Unfolded(number);
  }
  for (Word* row = out; (filter & kMinusLeft) != 0 && row < out + count; row += width) {
    Word sum = 0;
    for (ptrdiff_t x = 0; x < width; ++x) row[x] = sum += row[x];
  }
  for (Word* row = out + width; (filter & kMinusAbove) != 0 && row < out + count; row += width) {
    for (ptrdiff_t x = 0; x < width; ++x) row[x] += row[x - width];
  }
}

template <typename Word>
void UnfilterPlanesOf(const uint8_t* filters, const Planes& filtered, const Planes& out) {
  const ptrdiff_t width = out.width / static_cast<int>(sizeof(Word));
  for (int plane = 0; plane < out.channels; ++plane) {
    UnfilterPlaneOf(filtered.Row(plane, 0), width, width * out.height, filters[plane],
                    reinterpret_cast<Word*>(out.Row(plane, 0)));
  }
}

}  // namespace

void FilterNumbers(const Planes& numbers, int number_bytes, uint8_t* filters, const Planes& out) {
  (number_bytes == 2 ? FilterPlanesOf<uint16_t> : FilterPlanesOf<uint32_t>)(numbers, filters, out);
}

void UnfilterNumbers(const uint8_t* filters, const Planes& filtered, int number_bytes, const Planes& out) {
  (number_bytes == 2 ? UnfilterPlanesOf<uint16_t> : UnfilterPlanesOf<uint32_t>)(filters, filtered, out);
}

}  // namespace seekless::image
