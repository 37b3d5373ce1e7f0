// The JPEGs that the kernel benchmarks run on.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "image/decoder.h"
#include "image/resample.h"
#include "seekless/internal/random.h"

namespace seekless::benchmarks {

struct StoredJpeg {
  image::EncodedImage image() const { return {.size = size, .data = file, .entry_points = entry_points}; }

  std::vector<uint8_t> file;
  std::vector<uint8_t> entry_points;
  Size size;
};

struct Corpus {
  std::string label;
  std::vector<StoredJpeg> jpegs;
};

// The images in imagenet-400 below SEEKLESS_TEST_IMAGES, or generated pictures of 500 x 375 where that is not set.
const Corpus& Photographs();
// The same at a short side of 256 and quality 90, as a resized pack holds them.
const Corpus& ResizedPhotographs();
// The same at 32 x 32, each with Huffman tables of its own.
const Corpus& Thumbnails();

// RandomResizedCrop(224) and a random flip.
image::Resampling TrainingCrop(internal::Random& random, Size size);
// Resize(256) and CenterCrop(224).
image::Resampling ValidationCrop(internal::Random& random, Size size);
// A random flip alone.
image::Resampling RandomFlip(internal::Random& random, Size size);

}  // namespace seekless::benchmarks
