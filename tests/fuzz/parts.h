// Decoding a box of a file that has no entry points.
#pragma once

#include <new>
#include <optional>

#include "format/hash.h"
#include "image/codecs/codecs.h"
#include "image/decoder.h"
#include "tests/fuzz/harness.h"
#include "tests/support/pixels.h"

namespace seekless::fuzz {

// The box is decoded even if the file is damaged, as it would be from a forged record. Wherever the reference library
// accepts the file, the box must have its pixels.
inline void CompareBoxWithWhole(Codec codec, Bytes file) {
  try {
    const Size size = image::CostOfDecoding(codec, file).size;
    if (size.width == 0) return;
    internal::Random random({format::Checksum(file)});
    const Box box = testing::RandomBox(random, size);
    image::PlaneBuffer part_buffer;
    std::optional<image::Planes> part = part_buffer.Reset(3, box.size());
    try {
      image::Decoder().Decode({.codec = codec, .size = size, .data = file}, box, *part);
    } catch (const CorruptDataError&) {
      part.reset();
    }
    image::PlaneBuffer whole_buffer;
    const image::Planes whole = image::DecodeWhole(codec, file, whole_buffer);
    Require(part && testing::SamePixels(*part, whole.Crop(box)), "a box has the pixels of the whole image");
  } catch (const CorruptDataError&) {
  } catch (const std::bad_alloc&) {
  }
}

}  // namespace seekless::fuzz
