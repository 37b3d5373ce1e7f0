// Decodes a box of an image with less work than the whole takes, from the file alone.
#pragma once

#include <cstdint>
#include <functional>
#include <span>

#include "image/planes.h"
#include "seekless/types.h"

namespace seekless::image {

// Keeps scratch memory between calls. Use one for each thread.
class PartDecoder {
 public:
  // Is given the rows of the box from the top down, a few at a time. A strip has one plane of grey or three of colour,
  // and lives in a PlaneBuffer.
  using TakeStrip = std::function<void(const Planes& strip)>;

  virtual ~PartDecoder() = default;

  // Gives `take` the pixels that DecodeWhole has in `box`, which is inside an image of `size` and not empty. Returns
  // false, perhaps after some strips, if the file has another size, is of a kind that this decoder does not take, or
  // shows any damage. DecodeWhole must then decide. Damage to compressed data below the box may go unnoticed.
  virtual bool Decode(std::span<const uint8_t> file, Size size, const Box& box, const TakeStrip& take) = 0;
};

}  // namespace seekless::image
