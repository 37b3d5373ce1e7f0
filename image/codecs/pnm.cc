// PBM, PGM and PPM, as text (P1 to P3) and binary (P4 to P6).
#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "image/codecs/decoders.h"
#include "seekless/error.h"

namespace seekless::image {
namespace {

[[noreturn]] void ThrowPnmError(const std::string& cause) { throw CorruptDataError("damaged PPM/PGM/PBM: " + cause); }

// Reads decimal numbers between white space and comments.
class PnmText {
 public:
  explicit PnmText(std::span<const uint8_t> text) : text_(text) {}

  // Also consumes the one space that ends the number.
  int64_t Number() {
    constexpr int64_t kTooLarge = 10'000'000'000;
    int64_t value = Digit();
    for (int c = Next(); c != kEnd && !IsSpace(c); c = Next()) {
      value = value * 10 + DigitValue(c);
      if (value >= kTooLarge) ThrowPnmError("a number is too large");
    }
    return value;
  }

  int Digit() {
    int c = Next();
    while (IsSpace(c)) c = Next();
    if (c == kEnd) ThrowPnmError("the file is truncated");
    return DigitValue(c);
  }

  std::span<const uint8_t> rest() const { return text_.subspan(at_); }

 private:
  static constexpr int kEnd = -1;

  static bool IsSpace(int c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

  static int DigitValue(int c) {
    if (c < '0' || c > '9') ThrowPnmError("something else stands where a number must");
    return c - '0';
  }

  // A comment reads as the line end that closes it.
  int Next() {
    if (at_ < text_.size() && text_[at_] == '#') {
      while (at_ < text_.size() && text_[at_] != '\n' && text_[at_] != '\r') ++at_;
    }
    return at_ < text_.size() ? text_[at_++] : kEnd;
  }

  std::span<const uint8_t> text_;
  size_t at_ = 0;
};

// Fills the first `channels` planes from `next(x)`, which gives the samples in the file's order.
template <typename Next>
void FillFromPnm(const Planes& out, int channels, const Next& next) {
  for (int y = 0; y < out.height; ++y) {
    for (int x = 0; x < out.width; ++x) {
      for (int channel = 0; channel < channels; ++channel) out.Row(channel, y)[x] = next(x, y);
    }
  }
}

// The 8-bit level of each value up to `largest`, with halves rounded to even as in Pillow.
std::vector<uint8_t> PnmLevels(int64_t largest) {
  if (largest < 1 || largest > 65535) ThrowPnmError("its largest value is not between 1 and 65535");
  std::vector<uint8_t> levels(largest + 1);
  for (int value = 0; value <= largest; ++value) {
    levels[value] = static_cast<uint8_t>(std::nearbyint(value / static_cast<double>(largest) * 255));
  }
  return levels;
}

Size ReadPnmSize(PnmText& text) {
  const int64_t width = text.Number();
  return CheckedImageSize("PPM/PGM/PBM", width, text.Number());
}

// `data` begins with the first image's pixels. A text file holds one image.
bool HasFurtherPnm(int kind, std::span<const uint8_t> data, size_t pixel_bytes) {
  return kind >= 4 && AsChars(data).find('P', pixel_bytes) != std::string_view::npos;
}

std::string_view BeyondPlainPnm(std::span<const uint8_t> file) {
  const int kind = file[1] - '0';
  PnmText text(file.subspan(2));
  const int64_t samples = PixelsOf(ReadPnmSize(text)) * (kind % 3 == 0 ? 3 : 1);
  if (kind % 3 == 1 || text.Number() != 255) return kHoldsOtherDepth;
  return HasFurtherPnm(kind, text.rest(), samples) ? kHoldsFurtherImages : "";
}

DecodingCost CostOfPnm(std::span<const uint8_t> file) {
  PnmText text(file.subspan(2));
  return DecodingCost::PerPixel(ReadPnmSize(text), 3);
}

Planes DecodePnm(std::span<const uint8_t> file, PlaneBuffer& buffer) {
  const int kind = file[1] - '0';
  const bool binary = kind >= 4;
  const bool bilevel = kind % 3 == 1;
  const int channels = kind % 3 == 0 ? 3 : 1;
  PnmText text(file.subspan(2));
  const Size size = ReadPnmSize(text);
  const int64_t width = size.width;
  const std::vector<uint8_t> levels = bilevel ? std::vector<uint8_t>{255, 0} : PnmLevels(text.Number());
  const int sample_bytes = binary && levels.size() > 256 ? 2 : 1;
  const size_t row_bytes = binary && bilevel ? (width + 7) / 8 : width * channels * sample_bytes;  // text needs more
  if (text.rest().size() < row_bytes * size.height) ThrowPnmError("the file is truncated");

  const Planes out = buffer.Reset(3, size);
  const uint8_t* data = text.rest().data();
  if (!binary) {
    FillFromPnm(out, channels, [&](int, int) {
      const size_t value = bilevel ? text.Digit() : text.Number();
      if (value >= levels.size()) ThrowPnmError("a sample exceeds the largest value");
      return levels[value];
    });
  } else if (bilevel) {
    FillFromPnm(out, 1, [&](int x, int y) { return levels[data[y * row_bytes + x / 8] >> (7 - x % 8) & 1]; });
  } else if (channels == 3 && levels.size() == 256) {
    for (int y = 0; y < size.height; ++y) SplitRgbRow(data + y * row_bytes, 3, out, y);
  } else {
    FillFromPnm(out, channels, [&](int, int) {
      const size_t value = LoadUnsigned(data, sample_bytes, true);
      data += sample_bytes;
      return levels[std::min(value, levels.size() - 1)];
    });
  }
  if (channels == 1) ExpandGrey(out);
  return out;
}

BandInfo DescribePnmBands(std::span<const uint8_t> file) {
  const int kind = file[1] - '0';
  PnmText text(file.subspan(2));
  const Size size = ReadPnmSize(text);
  const int64_t largest = kind % 3 == 1 ? 1 : text.Number();
  BandInfo info = BandInfo::OfPicture(kind % 3 == 0 ? 3 : 1, largest > UINT8_MAX);
  info.is_whole = largest == UINT16_MAX && !HasFurtherPnm(kind, text.rest(), BytesOf(info.type, size));
  return info;
}

// The numbers have more than 8 bits, and are not scaled by the file's largest value.
Bands DecodePnmBands(std::span<const uint8_t> file, PlaneBuffer& buffer) {
  const bool is_binary = file[1] >= '4';
  const PixelType type = DescribePnmBands(file).type;
  PnmText text(file.subspan(2));
  const Size size = ReadPnmSize(text);
  const int64_t largest = std::ssize(PnmLevels(text.Number())) - 1;
  if (text.rest().size() < BytesOf(type, size) / (is_binary ? 1 : 2)) ThrowPnmError("the file is truncated");
  const Bands out = Bands::In(buffer, {type.bands, DataType::kUint16}, size);
  const uint8_t* const data = text.rest().data();
  size_t count = 0;
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      for (int band = 0; band < type.bands; ++band, ++count) {
        const int64_t number = is_binary ? LoadUnsigned(data + 2 * count, 2, /*big_endian=*/true) : text.Number();
        if (!is_binary && number > largest) ThrowPnmError("a sample exceeds the largest value");
        out.Row<uint16_t>(band, y)[x] = static_cast<uint16_t>(number);
      }
    }
  }
  return out;
}

bool BeginsPnm(std::string_view head) {
  return head.size() >= 3 && head[0] == 'P' && head[1] >= '1' && head[1] <= '6' &&
         std::string_view(" \t\n\v\f\r#").find(head[2]) != std::string_view::npos;
}

}  // namespace

extern const FileFormat kPnmFormat = {
    .codec = Codec::kPnm,
    .name = "pnm",
    .extensions = ".pnm .ppm .pgm .pbm",
    .begins_file = BeginsPnm,
    .decode_whole = DecodePnm,
    .cost_of_decoding = CostOfPnm,
    .beyond_plain_pixels = BeyondPlainPnm,
    .describe_bands = DescribePnmBands,
    .decode_bands = DecodePnmBands,
};

}  // namespace seekless::image
