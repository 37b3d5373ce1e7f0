// The interface of a transform's steps. Each file in steps/ implements one.
#pragma once

#include <array>
#include <cmath>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "image/transform/canvas.h"
#include "image/transform/draws.h"
#include "image/transform/followers.h"
#include "image/transform/kernels/values.h"
#include "image/transform/moves.h"
#include "seekless/transforms.h"

namespace seekless::image {

inline constexpr int kMaxStepSide = 32768;    // of any size or padding that a step is given
inline constexpr int kMaxLongSide = 1 << 29;  // of an image between steps; leaves room for padding in an int
inline constexpr double kMaxDegrees = 1e6;

// What is known about the image between two steps before any sample is read.
struct Signature {
  int channels = 3;  // 0 for stored pixels of any type, whose checks are repeated for each image
  // Each size that the draws can give. None while it depends on an unknown source, or is drawn from a whole range.
  std::vector<Size> sizes;
  ValueMap values;
  bool patched = false;              // whether it may have a Patch
  bool source_size_matters = false;  // whether a step would refuse sources of some sizes
  Followers followers;
  bool has_int64_masks = false;
  bool is_stored = false;  // whether the pixels are as they are stored, and so go to a BandCanvas

  bool has_known_type() const { return channels > 0; }

  // The sizes for a step to check. If they are unknown, the check is repeated for each size of source.
  const std::vector<Size>& SizesToCheck() {
    source_size_matters |= sizes.empty();
    return sizes;
  }

  friend bool operator==(const Signature&, const Signature&) = default;
};

// Immutable. The constructor refuses wrong arguments.
class Step {
 public:
  virtual ~Step() = default;

  // Turns the input's signature into the output's, or refuses it.
  virtual void Check(Signature& image) const = 0;

  // Runs on an image that passed Check. It allocates nothing.
  virtual void Apply(Canvas& canvas, Draws& draws) const = 0;

  // The part of the input that Apply would read with these draws. Views decodes no more than that.
  virtual Box Footprint(Size input, Draws /*draws*/) const { return WholeOf(input); }

 protected:
  explicit Step(const char* name) : name_(name) {}

  // Throws UsageError, as the checks below do.
  [[noreturn]] void Refuse(std::string_view cause) const;

  void CheckBetween(const char* argument, double value, double min, double max) const;
  void CheckProbability(double p) const { CheckBetween("p", p, 0, 1); }
  void CheckRange(const char* argument, transforms::Range range, double min, double max) const;
  void CheckPositiveRange(const char* argument, transforms::Range range) const;
  void CheckSize(Size size) const;
  void CheckPadding(const transforms::Padding& padding) const;
  void CheckFill(const transforms::Fill& fill) const;
  // Stored pixels may be padded too, so the rest is left to NeedFill.
  void CheckPaddingFill(const transforms::Fill& fill) const;
  void CheckCenter(std::optional<Point> center) const;
  void CheckWarpFilter(Interpolation filter) const;
  // That a list has one value for all channels, or one for each.
  void CheckCount(const char* argument, size_t count, int channels) const;

  // That the pixels are not as they are stored.
  void NeedPhotograph(const Signature& image) const;
  // That the image is such a photograph, and still uint8.
  void NeedLevels(const Signature& image) const;
  // That the image's pixels can still be moved, resized or padded.
  void NeedMovable(const Signature& image) const;
  void NeedResizable(const Signature& image, Interpolation filter) const;
  void NeedPaddable(const Signature& image, const transforms::PadOptions& options) const;
  // That the fill has a number for all channels or for each, which the image can hold.
  void NeedFill(const Signature& image, const transforms::Fill& fill) const;
  // That masks and boxes, if there are any, can follow a move with this fill.
  void NeedMaskFill(const Signature& image, const transforms::Fill& fill, std::optional<int> mask_fill) const;
  void NeedFollowablePadding(const Signature& image, const transforms::PadOptions& options) const;
  // What every warp needs.
  void NeedWarpable(const Signature& image, const transforms::Fill& fill, std::optional<int> mask_fill) const;
  // What every policy needs. Their warps are not moves, as in torchvision.
  void NeedPolicyInput(const Signature& image, const transforms::Fill& fill) const;
  // Whether padding the levels gives the values that padding these values would.
  static bool CanPad(const ValueMap& values, const transforms::PadOptions& options);

  // Drops the fractions, but leaves at least a pixel. Refuses a side that is too long to work with.
  Size WholeSize(double width, double height) const;

  // Widens `image` to cover another outcome of a random choice.
  void Merge(Signature& image, const Signature& other) const;

 private:
  [[noreturn]] void RefuseOrder(std::string_view cause) const;

  const char* name_;
};

template <typename StepType, typename... Arguments>
Transform MakeTransform(Arguments&&... arguments) {
  return Transform(std::make_shared<const StepType>(std::forward<Arguments>(arguments)...));
}

// Spreads a list that passed CheckCount over three channels.
template <typename To, typename From>
std::array<To, 3> PerChannel(const std::vector<From>& values) {
  std::array<To, 3> spread = {};
  for (size_t c = 0; c < 3 && !values.empty(); ++c) spread[c] = static_cast<To>(values[c % values.size()]);
  return spread;
}

template <typename Options>
Background BackgroundOf(const Options& options) {
  return {PerChannel<uint8_t>(options.fill), options.mask_fill.value_or(options.fill.front()), options.fill};
}

// Python's round, which takes halves to the even neighbour. Huge values saturate.
inline int RoundToEven(double value) { return static_cast<int>(std::nearbyint(std::fmin(value, 1 << 30))); }

}  // namespace seekless::image
