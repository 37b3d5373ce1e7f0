// The steps that resize to a drawn size, and keep the aspect ratio.
#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "image/transform/step.h"

namespace seekless::image {
namespace {

class DrawnResizeStep : public Step {
 public:
  void Check(Signature& image) const final {
    NeedResizable(image, filter_);
    image.sizes.clear();
  }

  void Apply(Canvas& canvas, Draws& draws) const final {
    const Geometry& geometry = canvas.geometry();
    Make(ResizeMove{geometry.OnGrid(DrawSize(geometry.size(), draws)), filter_}, canvas);
  }

 protected:
  DrawnResizeStep(const char* name, Interpolation filter) : Step(name), filter_(filter) {}

 private:
  // The sides are truncated, so each step keeps to torchvision's precision and order of operations.
  virtual Size DrawSize(Size input, Draws& draws) const = 0;

  Interpolation filter_;
};

class RandomResizeStep final : public DrawnResizeStep {
 public:
  RandomResizeStep(int min_size, int max_size, Interpolation filter)
      : DrawnResizeStep("RandomResize", filter), min_size_(min_size), max_size_(max_size) {
    CheckBetween("min_size", min_size, 1, kMaxStepSide);
    CheckBetween("max_size", max_size, min_size + 1, kMaxStepSide);
  }

 private:
  Size DrawSize(Size input, Draws& draws) const override {
    const double side = min_size_ + draws.Below(max_size_ - min_size_);
    const int short_side = std::min(input.width, input.height);
    return WholeSize(side * input.width / short_side, side * input.height / short_side);
  }

  int min_size_;
  int max_size_;
};

class RandomShortestSizeStep final : public DrawnResizeStep {
 public:
  RandomShortestSizeStep(std::vector<int> sides, const transforms::ResizeOptions& options)
      : DrawnResizeStep("RandomShortestSize", options.interpolation),
        sides_(std::move(sides)),
        max_size_(options.max_size) {
    if (sides_.empty()) Refuse("give at least one min_size");
    for (const int side : sides_) CheckBetween("min_size", side, 1, kMaxStepSide);
    if (max_size_) CheckBetween("max_size", *max_size_, 1, kMaxStepSide);
  }

 private:
  Size DrawSize(Size input, Draws& draws) const override {
    double factor = 1.0 * sides_[draws.Below(sides_.size())] / std::min(input.width, input.height);
    if (max_size_) factor = std::min(factor, 1.0 * *max_size_ / std::max(input.width, input.height));
    return WholeSize(input.width * factor, input.height * factor);
  }

  std::vector<int> sides_;
  std::optional<int> max_size_;
};

class ScaleJitterStep final : public DrawnResizeStep {
 public:
  ScaleJitterStep(Size target, const transforms::ScaleJitterOptions& options)
      : DrawnResizeStep("ScaleJitter", options.interpolation), target_(target), scale_(options.scale_range) {
    CheckSize(target);
    CheckPositiveRange("scale_range", scale_);
  }

 private:
  Size DrawSize(Size input, Draws& draws) const override {
    const double fit = std::min(1.0 * target_.width / input.width, 1.0 * target_.height / input.height);
    const float factor = static_cast<float>(fit) * static_cast<float>(draws.Uniform(scale_));
    return WholeSize(input.width * factor, input.height * factor);
  }

  Size target_;
  transforms::Range scale_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform RandomResize(int min_size, int max_size, Interpolation interpolation) {
  return image::MakeTransform<image::RandomResizeStep>(min_size, max_size, interpolation);
}

Transform RandomShortestSize(std::vector<int> min_size, const ResizeOptions& options) {
  return image::MakeTransform<image::RandomShortestSizeStep>(std::move(min_size), options);
}

Transform ScaleJitter(Size target_size, const ScaleJitterOptions& options) {
  return image::MakeTransform<image::ScaleJitterStep>(target_size, options);
}

}  // namespace seekless::transforms
