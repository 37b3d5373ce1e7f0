// The header of a JPEG of the kind that the region decoder takes. spec.md lists the rules, under "Entry points".
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "image/planes.h"
#include "seekless/types.h"

namespace seekless::image {

inline constexpr int kBlockSide = 8;
inline constexpr int kBlockCoefficients = kBlockSide * kBlockSide;
inline constexpr int kMaxComponents = 3;

struct Component {
  Size blocks;                                            // in each MCU
  std::array<uint16_t, kBlockCoefficients> quantization;  // in zigzag order
  // Each is 16 counts and then the symbols, as in the file.
  std::span<const uint8_t> dc_code;
  std::span<const uint8_t> ac_code;
};

// Refers to the file's bytes.
struct Frame {
  Size size;
  int components = 0;  // 1 for grey, 3 for YCbCr
  std::array<Component, kMaxComponents> component;
  int restart_interval = 0;       // in MCUs, or 0 for none
  std::span<const uint8_t> scan;  // from the first entropy-coded byte to the end of the file

  // How many luma samples there are to each chroma sample, across and down.
  Size subsampling() const { return component[0].blocks; }
  Size mcu_size() const { return {kBlockSide * subsampling().width, kBlockSide * subsampling().height}; }
  int mcu_columns() const { return DivideRoundingUp(size.width, mcu_size().width); }
  int mcu_rows() const { return DivideRoundingUp(size.height, mcu_size().height); }
};

// The size of an image that is decoded at 1 / `reduction` of its size. Each side is rounded up.
inline Size ReducedSize(Size size, int reduction) { return CellsUnder(WholeOf(size), {reduction, reduction}).size(); }

// Returns nothing for a header that is damaged, of another kind of JPEG, or over kMaxPixels.
std::optional<Frame> ParseFrame(std::span<const uint8_t> file);

// One scan of a progressive JPEG. It adds some bits to a range of the coefficients of every block.
struct Scan {
  int components = 0;                                          // more than one only for DC coefficients
  std::array<int, kMaxComponents> component = {};              // ascending
  std::array<std::span<const uint8_t>, kMaxComponents> codes;  // the Huffman code of each
  int first = 0;                                               // of the coefficients, in zigzag order
  int last = 0;
  int low_bit = 0;
  bool refines = false;  // if so, it holds that bit alone, and otherwise all from there up
  int restart_interval = 0;
  std::span<const uint8_t> data;
};

// The same for a progressive JPEG, whose frame has no codes and no scan of its own. Also returns nothing unless the
// file has its end marker and `scans` give each bit of each coefficient once: libjpeg smooths an image that lacks some.
std::optional<Frame> ParseProgressiveFrame(std::span<const uint8_t> file, std::vector<Scan>& scans);

}  // namespace seekless::image
