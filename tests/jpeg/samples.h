// JPEGs of every kind, written by libjpeg.
#pragma once

#include <cstdint>
#include <ostream>
#include <span>
#include <vector>

#include "seekless/internal/random.h"
#include "seekless/types.h"

namespace seekless::testing {

struct JpegRecipe {
  Size size = {64, 48};
  int components = 3;
  Size sampling = {2, 2};  // of the first component
  int quality = 90;
  int restart_interval = 0;
  bool optimized_codes = false;
  bool separate_red_codes = false;
  bool progressive = false;
};

std::ostream& operator<<(std::ostream& out, const JpegRecipe& recipe);

// Any recipe that the region decoder takes.
JpegRecipe RandomRecipe(internal::Random& random, int max_side);

std::vector<uint8_t> MakeJpeg(internal::Random& random, const JpegRecipe& recipe);

// The offset of the first marker with this code.
size_t FindMarker(std::span<const uint8_t> file, uint8_t code);

// The table with entries `spacing` MCUs apart, or none if the region decoder does not take the file.
std::vector<uint8_t> MakeEntryTable(std::span<const uint8_t> file, int spacing);

}  // namespace seekless::testing
