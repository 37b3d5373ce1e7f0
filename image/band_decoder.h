// Decodes a stored image, or a part of it, to the bands and the type of its file.
#pragma once

#include "image/bands.h"
#include "image/codecs/tiles.h"
#include "image/decoder.h"
#include "seekless/error.h"

namespace seekless::image {

// Thrown for an image whose pixels cannot be had in the way that was asked for. Its text follows the image's name.
class PixelsRefused : public UsageError {
 public:
  using UsageError::UsageError;
};

// Each reads only the header, and throws CorruptDataError if that is damaged.
BandInfo BandsOf(const EncodedImage& image);
// Throws PixelsRefused if the bands cannot be read.
PixelType StoredTypeOf(const EncodedImage& image);
// Throws PixelsRefused, which names both choices, for an image that 8-bit RGB would ruin.
void RefuseIfDeep(const EncodedImage& image);

// Keeps scratch memory between calls. Use one for each thread. It throws as a Decoder does.
class BandDecoder {
 public:
  // `image` outlives the work on it. Throws as StoredTypeOf does.
  void Start(const EncodedImage& image);
  PixelType type() const { return info_.type; }

  // About the memory that Decode takes.
  uint64_t BytesToDecode(const Box& box) const;
  // `box` is inside the oriented image and not empty. The result lasts until the next call. A file that can only be
  // decoded whole is decoded once for all the boxes.
  Bands Decode(const Box& box);

 private:
  Bands DecodeAsStored(const Box& box);

  const EncodedImage* image_ = nullptr;
  BandInfo info_;
  Bands whole_;
  Decoder rgb_decoder_;
  TileDecoder tile_decoder_;
  PlaneBuffer stored_;
  PlaneBuffer oriented_;
};

}  // namespace seekless::image
