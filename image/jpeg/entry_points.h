// The table of places where decoding can start. spec.md gives its bytes, under "Entry points".
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "image/jpeg/frame.h"

namespace seekless::image {

// The decoder's state before an MCU.
struct EntryPoint {
  uint32_t position = 0;  // in bits from the start of the scan, stuffed bytes included
  std::array<int16_t, kMaxComponents> predictors = {};

  friend bool operator==(const EntryPoint&, const EntryPoint&) = default;
};

// A view of a table. The entries' values are untrusted.
class EntryTable {
 public:
  // Throws CorruptDataError if `bytes` is not a table for this frame.
  EntryTable(const Frame& frame, std::span<const uint8_t> bytes);

  // Writes a table that keeps every `spacing`th entry of each row. `mcus` has an entry for every MCU.
  static void Write(const Frame& frame, std::span<const EntryPoint> mcus, int spacing, std::vector<uint8_t>& bytes);
  // The closest useful spacing whose table fits in `budget_bytes`, or else one entry a row.
  static int ChooseSpacing(const Frame& frame, std::span<const EntryPoint> mcus, size_t budget_bytes);

  int spacing() const { return layout_.spacing; }
  int size() const { return layout_.entries(); }
  // The entry at or before an MCU, in its row.
  int IndexOf(int row, int column) const { return row * layout_.entries_per_row + column / layout_.spacing; }
  EntryPoint operator[](int index) const;

 private:
  struct Layout {
    explicit Layout(const Frame& frame) : components(frame.components), rows(frame.mcu_rows()) {}

    void SetSpacing(const Frame& frame, int mcus);
    void FitWidths(std::span<const EntryPoint> mcus);
    int entries() const { return rows * entries_per_row; }
    size_t entry_bits() const { return position_bits + predictor_bits[0] + predictor_bits[1] + predictor_bits[2]; }
    size_t header_bytes() const { return 3 + components; }
    size_t table_bytes() const { return header_bytes() + ((entries() - 1) * entry_bits() + 7) / 8; }

    int components;
    int rows;
    int spacing = 0;
    int entries_per_row = 0;
    int position_bits = 0;
    std::array<int, kMaxComponents> predictor_bits = {};
  };

  uint32_t ReadField(size_t first_bit, int width) const;

  Layout layout_;
  std::span<const uint8_t> fields_;
};

}  // namespace seekless::image
