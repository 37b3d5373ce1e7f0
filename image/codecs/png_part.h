// Decodes a box of a PNG that has 8 bits a sample and is not interlaced. ISA-L inflates the rows down to the last of
// the box. A filter looks only up and to the left, so nothing to the right of the box is restored.
#pragma once

#include <cstddef>
#include <memory>

#include "image/codecs/part_decoder.h"

namespace seekless::image {

// Deflate cannot make data smaller by more than this factor.
inline constexpr size_t kMaxDeflateRatio = 1032;

std::unique_ptr<PartDecoder> MakePngPartDecoder();

}  // namespace seekless::image
