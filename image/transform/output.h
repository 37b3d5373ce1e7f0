// Writes a finished image to its place in a batch.
#pragma once

#include <cstddef>

#include "image/planes.h"
#include "image/transform/values.h"
#include "seekless/types.h"

namespace seekless::image {

// A dense C x H x W or H x W x C array.
struct Destination {
  std::byte* data = nullptr;
  DataType dtype = DataType::kUint8;
  bool channels_last = false;
};

// `image` belongs to a Canvas. `values` is ignored for a uint8 destination, and its type always.
void WriteImage(const Planes& image, const ValueMap& values, const Destination& destination);

// Overwrites part of an image of this shape in a floating-point destination.
void WritePatch(const Patch& patch, int channels, Size size, const Destination& destination);

}  // namespace seekless::image
