#include "image/jpeg/entry_points.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "seekless/error.h"

namespace seekless::image {
namespace {

constexpr int kMaxPositionBits = 32;
constexpr int kMaxPredictorBits = 16;
// Closer entries would save less than a hundredth of a typical crop's time.
constexpr int kMinSpacingPixels = 32;

int SignedWidth(int value) {
  return value == 0 ? 0 : 1 + static_cast<int>(std::bit_width(static_cast<unsigned>(value < 0 ? ~value : value)));
}

class FieldWriter {
 public:
  explicit FieldWriter(std::vector<uint8_t>& bytes) : bytes_(bytes) {}

  void Write(uint64_t value, int width) {
    pending_ |= (value & ((uint64_t{1} << width) - 1)) << pending_bits_;
    for (pending_bits_ += width; pending_bits_ >= 8; pending_bits_ -= 8, pending_ >>= 8) bytes_.push_back(pending_);
  }
  void FillLastByte() { Write(0, 7); }

 private:
  std::vector<uint8_t>& bytes_;
  uint64_t pending_ = 0;
  int pending_bits_ = 0;
};

}  // namespace

void EntryTable::Layout::SetSpacing(const Frame& frame, int mcus) {
  spacing = mcus;
  entries_per_row = DivideRoundingUp(frame.mcu_columns(), spacing);
}

void EntryTable::Layout::FitWidths(std::span<const EntryPoint> mcus) {
  position_bits = static_cast<int>(std::bit_width(mcus.back().position));
  for (int c = 0; c < components; ++c) {
    int16_t lowest = 0;
    int16_t highest = 0;
    for (const EntryPoint& mcu : mcus) {
      lowest = std::min(lowest, mcu.predictors[c]);
      highest = std::max(highest, mcu.predictors[c]);
    }
    predictor_bits[c] = std::max(SignedWidth(lowest), SignedWidth(highest));
  }
}

EntryTable::EntryTable(const Frame& frame, std::span<const uint8_t> bytes) : layout_(frame) {
  const auto require = [](bool holds) {
    if (!holds) throw CorruptDataError("the table of entry points does not fit the JPEG");
  };
  require(bytes.size() >= layout_.header_bytes());
  const int spacing = bytes[0] | bytes[1] << 8;
  require(spacing > 0 && bytes[2] <= kMaxPositionBits);
  layout_.SetSpacing(frame, spacing);
  layout_.position_bits = bytes[2];
  for (int c = 0; c < frame.components; ++c) {
    require(bytes[3 + c] <= kMaxPredictorBits);
    layout_.predictor_bits[c] = bytes[3 + c];
  }
  require(bytes.size() == layout_.table_bytes());
  fields_ = bytes.subspan(layout_.header_bytes());
}

void EntryTable::Write(const Frame& frame, std::span<const EntryPoint> mcus, int spacing, std::vector<uint8_t>& bytes) {
  Layout layout(frame);
  layout.FitWidths(mcus);
  bytes.clear();
  FieldWriter writer(bytes);
  writer.Write(spacing, 16);
  writer.Write(layout.position_bits, 8);
  for (int c = 0; c < frame.components; ++c) writer.Write(layout.predictor_bits[c], 8);
  const int columns = frame.mcu_columns();
  for (int row = 0; row < layout.rows; ++row) {
    for (int column = row == 0 ? spacing : 0; column < columns; column += spacing) {
      const EntryPoint& entry = mcus[row * columns + column];
      writer.Write(entry.position, layout.position_bits);
      for (int c = 0; c < frame.components; ++c) writer.Write(entry.predictors[c], layout.predictor_bits[c]);
    }
  }
  writer.FillLastByte();
}

int EntryTable::ChooseSpacing(const Frame& frame, std::span<const EntryPoint> mcus, size_t budget_bytes) {
  Layout layout(frame);
  layout.FitWidths(mcus);
  const int columns = frame.mcu_columns();
  for (int spacing = kMinSpacingPixels / frame.mcu_size().width; spacing < columns; ++spacing) {
    layout.SetSpacing(frame, spacing);
    if (layout.table_bytes() <= budget_bytes) return spacing;
  }
  return columns;
}

EntryPoint EntryTable::operator[](int index) const {
  if (index == 0) return {};
  size_t bit = (index - 1) * layout_.entry_bits();
  EntryPoint entry{.position = ReadField(bit, layout_.position_bits)};
  bit += layout_.position_bits;
  for (int c = 0; c < layout_.components; ++c) {
    const int width = layout_.predictor_bits[c];
    const uint32_t sign = 1U << width >> 1;
    entry.predictors[c] = static_cast<int16_t>((ReadField(bit, width) ^ sign) - sign);
    bit += width;
  }
  return entry;
}

uint32_t EntryTable::ReadField(size_t first_bit, int width) const {
  const std::span<const uint8_t> bytes = fields_.subspan(first_bit / 8);
  uint64_t word = 0;
  if (bytes.size() >= sizeof word) {
    std::memcpy(&word, bytes.data(), sizeof word);
  } else {
    for (size_t i = 0; i < bytes.size(); ++i) word |= uint64_t{bytes[i]} << 8 * i;
  }
  return (word >> first_bit % 8) & ((uint64_t{1} << width) - 1);
}

}  // namespace seekless::image
