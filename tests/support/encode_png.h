#pragma once

#include <cstdint>
#include <vector>

#include "image/planes.h"

namespace seekless::testing {

std::vector<uint8_t> EncodePng(const image::Planes& image);

}  // namespace seekless::testing
