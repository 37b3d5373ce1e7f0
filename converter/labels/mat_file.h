// Reads a table from a MATLAB file of level 5, which MATLAB 5 to 7 and scipy.io.savemat write.
//
// libmatio would do this, but every packaged build of it brings HDF5, and through that curl and a TLS stack.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "format/bytes.h"

namespace seekless::converter {

// One field of one struct. It has neither value where the field is absent, empty or of another kind.
struct MatValue {
  std::optional<double> number;     // the first of a real numeric array
  std::optional<std::string> text;  // of a character array, if that is ASCII
};

// For each struct of the array `variable`, the values of `fields` in their order. Throws CorruptDataError where the
// file is damaged or has no such array.
std::vector<std::vector<MatValue>> ReadMatStructs(format::Bytes file, std::string_view variable,
                                                  std::span<const std::string_view> fields);

}  // namespace seekless::converter
