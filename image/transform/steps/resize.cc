#include <fmt/core.h>

#include <algorithm>
#include <optional>

#include "image/transform/step.h"

namespace seekless::image {
namespace {

class ResizeStep final : public Step {
 public:
  ResizeStep(Size size, const transforms::ResizeOptions& options) : Step("Resize"), size_(size), options_(options) {
    CheckSize(size);
    if (options.max_size) Refuse("max_size applies only where size is one number, the short side");
  }

  ResizeStep(std::optional<int> short_side, const transforms::ResizeOptions& options)
      : Step("Resize"), short_side_(short_side), options_(options) {
    if (!short_side && !options.max_size) Refuse("give size or max_size");
    if (short_side) CheckBetween("size", *short_side, 1, kMaxStepSide);
    if (options.max_size) CheckBetween("max_size", *options.max_size, short_side.value_or(0) + 1, kMaxStepSide);
  }

  void Check(Signature& image) const override {
    NeedResizable(image, options_.interpolation);
    if (size_) image.sizes = {*size_};
    for (Size& size : image.sizes) size = Resized(size);
  }

  void Apply(Canvas& canvas, Draws& /*draws*/) const override {
    Make(ResizeMove{Resized(canvas.geometry().size()), options_.interpolation}, canvas);
  }

 private:
  Size Resized(Size input) const {
    if (size_) return *size_;
    int64_t short_side = std::min(input.width, input.height);
    int64_t long_side = std::max(input.width, input.height);
    if (short_side_) {
      long_side = *short_side_ * long_side / short_side;
      short_side = *short_side_;
    }
    if (options_.max_size && (!short_side_ || long_side > *options_.max_size)) {
      short_side = std::max<int64_t>(1, *options_.max_size * short_side / long_side);
      long_side = *options_.max_size;
    }
    if (long_side > kMaxLongSide) {
      Refuse(fmt::format("an image of {} x {} pixels would become too long; give max_size", input.width, input.height));
    }
    const Size upright = {static_cast<int>(short_side), static_cast<int>(long_side)};
    return input.width <= input.height ? upright : Size{upright.height, upright.width};
  }

  std::optional<Size> size_;
  std::optional<int> short_side_;
  transforms::ResizeOptions options_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform Resize(Size size, const ResizeOptions& options) {
  return image::MakeTransform<image::ResizeStep>(size, options);
}

Transform Resize(std::optional<int> short_side, const ResizeOptions& options) {
  return image::MakeTransform<image::ResizeStep>(short_side, options);
}

}  // namespace seekless::transforms
