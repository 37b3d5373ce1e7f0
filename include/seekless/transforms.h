// Augmentation steps, with torchvision's names, arguments and defaults:
//
//   namespace T = seekless::transforms;
//   std::vector<seekless::Transform> steps = {T::RandomResizedCrop({224, 224}, {.scale = {0.4, 1}}),
//                                             T::RandomHorizontalFlip(), T::ToTensor()};
//
// A Size is {width, height}, where torchvision has (height, width). Each function throws UsageError for a wrong
// argument. An order of steps that cannot work is refused when the reader is built. Name the members of an options
// struct as above, since later releases may add to them. docs/reference/transforms.md describes each step.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "seekless/types.h"

namespace seekless {

namespace image {
class Step;
}

// One step of a transform. It is immutable and cheap to copy.
class Transform {
 public:
  // For Seekless itself.
  explicit Transform(std::shared_ptr<const image::Step> step) : step_(std::move(step)) {}
  const image::Step& step() const { return *step_; }

 private:
  std::shared_ptr<const image::Step> step_;
};

namespace transforms {

// The bounds of a random draw.
struct Range {
  double min = 0;
  double max = 0;
};

// The colour of padding. Give one level for all channels, or one for each. In an 8-bit image they are from 0 to 255.
using Fill = std::vector<int>;
// The value that a mask gets where the image is padded. If it is unset, the mask gets the image's Fill, which must then
// be a single level.
using MaskFill = std::optional<int>;

// ---- Geometry ----

struct RandomResizedCropOptions {
  Range scale = {0.08, 1};
  Range ratio = {3.0 / 4, 4.0 / 3};
  Interpolation interpolation = Interpolation::kBilinear;
};
Transform RandomResizedCrop(Size size, const RandomResizedCropOptions& options = {});

struct ResizeOptions {
  Interpolation interpolation = Interpolation::kBilinear;
  std::optional<int> max_size;  // Limits the long side, where the aspect ratio is kept.
};
Transform Resize(Size size, const ResizeOptions& options = {});
// Keeps the aspect ratio. Without `short_side`, the long side becomes max_size.
Transform Resize(std::optional<int> short_side, const ResizeOptions& options = {});

struct ResizeKeepRatioOptions {
  double longest = 0;  // With 0 the image covers the size, and with 1 it fits inside.
  Interpolation interpolation = Interpolation::kBilinear;
};
// Resizes and keeps the aspect ratio, as the step of this name in timm and open_clip does.
Transform ResizeKeepRatio(Size size, const ResizeKeepRatioOptions& options = {});

// Pads a smaller image with black.
Transform CenterCrop(Size size);

struct Padding {
  int left = 0;
  int top = 0;
  int right = 0;
  int bottom = 0;
};
enum class PaddingMode { kConstant, kEdge, kReflect, kSymmetric };

struct PadOptions {
  Fill fill = {0};
  PaddingMode padding_mode = PaddingMode::kConstant;
  MaskFill mask_fill;
};
Transform Pad(Padding padding, const PadOptions& options = {});
// Does what CenterCrop does, with a choice of padding, as in timm and open_clip.
Transform CenterCropOrPad(Size size, const PadOptions& options = {});

struct RandomCropOptions {
  Padding padding;
  bool pad_if_needed = false;
  Fill fill = {0};
  PaddingMode padding_mode = PaddingMode::kConstant;
  MaskFill mask_fill;
};
Transform RandomCrop(Size size, const RandomCropOptions& options = {});

Transform RandomHorizontalFlip(double p = 0.5);
Transform RandomVerticalFlip(double p = 0.5);

// ---- Geometry that gives each image a size of its own ----

// The short side becomes at least `min_size`, and less than `max_size`.
Transform RandomResize(int min_size, int max_size, Interpolation interpolation = Interpolation::kBilinear);
// The short side becomes one of `min_size`.
Transform RandomShortestSize(std::vector<int> min_size, const ResizeOptions& options = {});

struct ScaleJitterOptions {
  Range scale_range = {0.1, 2};
  Interpolation interpolation = Interpolation::kBilinear;
};
Transform ScaleJitter(Size target_size, const ScaleJitterOptions& options = {});

struct RandomZoomOutOptions {
  Fill fill = {0};
  Range side_range = {1, 4};
  double p = 0.5;
  MaskFill mask_fill;
};
Transform RandomZoomOut(const RandomZoomOutOptions& options = {});

struct RandomIoUCropOptions {
  Range scale = {0.3, 1};
  Range aspect_ratio = {0.5, 2};
  std::vector<double> sampler_options = {0, 0.1, 0.3, 0.5, 0.7, 0.9, 1};
  int trials = 40;
};
// Crops around the boxes. A box whose centre is cropped away becomes zeros, for SanitizeBoundingBoxes to remove.
Transform RandomIoUCrop(const RandomIoUCropOptions& options = {});

// ---- Boxes and masks. See ReaderOptions::targets. ----

Transform ClampBoundingBoxes();
// Removes the boxes that are too small or reach outside the image, with their labels and crowd flags.
Transform SanitizeBoundingBoxes(double min_size = 1, double min_area = 1);
// Converts masks to int64, as torchvision's ToDtype({Mask: torch.int64}) does.
Transform MasksToInt64();

// ---- Warps. These come before ToTensor. torchvision's `degrees=30` is {-30, 30}. ----

struct RandomRotationOptions {
  Interpolation interpolation = Interpolation::kNearest;
  bool expand = false;  // Makes the image large enough to keep its corners.
  std::optional<Point> center;
  Fill fill = {0};
  MaskFill mask_fill;
};
// A positive angle turns the image anticlockwise.
Transform RandomRotation(Range degrees, const RandomRotationOptions& options = {});

struct RandomAffineOptions {
  // The image shifts either way by up to these shares of its width and its height.
  Point translate;
  Range scale = {1, 1};
  Range shear_x;  // Shears are in degrees.
  Range shear_y;
  Interpolation interpolation = Interpolation::kNearest;
  Fill fill = {0};
  std::optional<Point> center;
  MaskFill mask_fill;
};
// A positive angle turns the image clockwise.
Transform RandomAffine(Range degrees, const RandomAffineOptions& options = {});

struct RandomPerspectiveOptions {
  double distortion_scale = 0.5;
  double p = 0.5;
  Interpolation interpolation = Interpolation::kBilinear;
  Fill fill = {0};
  MaskFill mask_fill;
};
Transform RandomPerspective(const RandomPerspectiveOptions& options = {});

// ---- Colour and filters. These come before ToTensor. ----

// Each factor, and the turn of the hue, is drawn from its range. torchvision's `brightness=0.4` is {0.6, 1.4}.
struct ColorJitterOptions {
  std::optional<Range> brightness;
  std::optional<Range> contrast;
  std::optional<Range> saturation;
  std::optional<Range> hue;
};
Transform ColorJitter(const ColorJitterOptions& options = {});

struct RandomPhotometricDistortOptions {
  Range brightness = {0.875, 1.125};
  Range contrast = {0.5, 1.5};
  Range saturation = {0.5, 1.5};
  Range hue = {-0.05, 0.05};
  double p = 0.5;
};
Transform RandomPhotometricDistort(const RandomPhotometricDistortOptions& options = {});

Transform Grayscale(int num_output_channels = 1);
Transform RandomGrayscale(double p = 0.1);
Transform GaussianBlur(Size kernel_size, Range sigma = {0.1, 2});
Transform RandomSolarize(double threshold, double p = 0.5);
Transform RandomAdjustSharpness(double sharpness_factor, double p = 0.5);
Transform RandomAutocontrast(double p = 0.5);
Transform RandomEqualize(double p = 0.5);
Transform RandomInvert(double p = 0.5);
Transform RandomPosterize(int bits, double p = 0.5);

// ---- Policies. These come before ToTensor. ----

struct RandAugmentOptions {
  int num_ops = 2;
  int magnitude = 9;
  int num_magnitude_bins = 31;
  Interpolation interpolation = Interpolation::kNearest;
  Fill fill = {0};
};
Transform RandAugment(const RandAugmentOptions& options = {});

struct TrivialAugmentWideOptions {
  int num_magnitude_bins = 31;
  Interpolation interpolation = Interpolation::kNearest;
  Fill fill = {0};
};
Transform TrivialAugmentWide(const TrivialAugmentWideOptions& options = {});

enum class AutoAugmentPolicy { kImageNet, kCifar10, kSvhn };

struct AutoAugmentOptions {
  AutoAugmentPolicy policy = AutoAugmentPolicy::kImageNet;
  Interpolation interpolation = Interpolation::kNearest;
  Fill fill = {0};
};
Transform AutoAugment(const AutoAugmentOptions& options = {});

struct TimmRandAugmentOptions {
  // If it is unset, bilinear or bicubic is chosen at random.
  std::optional<Interpolation> interpolation;
  Fill fill = {128};
};
// Builds timm's RandAugment from a configuration such as "rand-m9-mstd0.5-inc1".
Transform TimmRandAugment(std::string_view config, const TimmRandAugmentOptions& options = {});

// ---- Values ----

// Converts to float32 between 0 and 1.
Transform ToTensor();
// With `scale`, levels are mapped to between 0 and 1.
Transform ToDtype(DataType dtype, bool scale = false);
// Each list has one value for all channels, or one for each.
Transform Normalize(const std::vector<double>& mean, const std::vector<double>& std);

struct RandomErasingOptions {
  double p = 0.5;
  Range scale = {0.02, 0.33};
  Range ratio = {0.3, 3.3};
  // Give one value for all channels, one for each, or none to erase with standard normal noise.
  std::vector<double> value = {0};
};
Transform RandomErasing(const RandomErasingOptions& options = {});

// ---- Steps made of steps ----

Transform Compose(std::vector<Transform> transforms);
Transform RandomApply(std::vector<Transform> transforms, double p = 0.5);
// `p` holds a weight for each step. Without it they are equally likely.
Transform RandomChoice(std::vector<Transform> transforms, const std::vector<double>& p = {});
Transform RandomOrder(std::vector<Transform> transforms);

// Makes several images from each sample, which is decoded once. Steps before Views run once, and the views share their
// result. Steps after it run on each view.
Transform Views(std::vector<Transform> views);

}  // namespace transforms
}  // namespace seekless
