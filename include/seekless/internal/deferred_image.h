// Images whose pixels are made only when they are asked for. The PIL images of the Python package are built on this.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <utility>
#include <vector>

#include "seekless/batch.h"
#include "seekless/pack.h"
#include "seekless/transforms.h"

namespace seekless::internal {

// One sample's image file, read and checked. It is immutable and cheap to copy.
class StoredFile {
 public:
  // `record` is the sample's, as GivenOrder::whole_records delivers it. If it is empty, it is read from the pack.
  StoredFile(Pack pack, int64_t id, std::span<const uint8_t> record);

  // The file, as Pack::Read gives it.
  std::span<const uint8_t> Bytes(std::vector<uint8_t>& scratch) const;
  std::string_view path() const;
  int orientation() const;
  // Whether it is a JPEG that the region decoder takes, and no MPO file, which has further pictures after the first.
  bool IsPlainJpeg() const;
  // Whether it is tiles of 8-bit grey or RGB.
  bool is_tiled() const;
  // For those two kinds of file, whether it has only one channel.
  bool IsGray() const;
  // Throws UsageError, which names the sample and both kinds of PixelMode, for a deep image.
  void RefuseIfDeep() const;

 private:
  friend class DeferredImage;
  struct Contents;
  std::shared_ptr<const Contents> contents_;
};

// Pillow's operations, with Pillow's pixels to the bit. The caller checks the arguments.
namespace pillow {

// From now on every transform of this process resizes as that version of Pillow does.
void FollowVersion(int major);

// Whatever part of the box lies outside the image is black.
Transform Crop(Box box);
Transform Resize(Size size, Interpolation filter);
// Turns or mirrors the image as this EXIF orientation asks.
Transform Transpose(int orientation);
Transform GaussianBlur(float radius_across, float radius_down);
// The table has 256 levels for each of the image's channels.
Transform Point(std::vector<uint8_t> table);

}  // namespace pillow

// An image together with steps that have yet to run on it. It is immutable, thread-safe and cheap to copy.
//
// Rendering decodes only the part of the file that the steps need. An image that several others are made from keeps its
// pixels, so that they share one decoding.
class DeferredImage {
 public:
  // The numbers that decide a step's random draws: a seed, an epoch, an id and a repeat.
  using Key = std::array<uint64_t, 4>;

  // The image has three channels, and is turned as the record says.
  explicit DeferredImage(StoredFile file);
  // Copies `pixels`, which are height x width x channels. There are one or three channels.
  DeferredImage(Shape shape, std::span<const uint8_t> pixels);

  // Throws UsageError if the step cannot work on any image of three channels.
  static void Check(const Transform& step);
  // The result of a step. Throws UsageError if the step cannot work on this image.
  DeferredImage Then(const Transform& step, const Key& key = {}) const;

  // Where the draws decide the size, this has to make the pixels.
  Shape shape() const;
  // Throws CorruptDataError, which names the sample, if the file cannot be decoded.
  Images Render(bool channels_last) const;
  // How often the file behind this image has been decoded, in whole or in part.
  int decodings() const;

 private:
  struct Node;
  explicit DeferredImage(std::shared_ptr<Node> node) : node_(std::move(node)) {}

  std::shared_ptr<Node> node_;
};

// Copies a rendered image to memory that another process reads next, and so writes around the cache.
void CopyIntoBatch(std::span<const uint8_t> image, uint8_t* place);

}  // namespace seekless::internal
