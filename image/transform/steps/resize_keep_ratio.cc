#include <algorithm>

#include "image/transform/step.h"

namespace seekless::image {
namespace {

class ResizeKeepRatioStep final : public Step {
 public:
  ResizeKeepRatioStep(Size size, const transforms::ResizeKeepRatioOptions& options)
      : Step("ResizeKeepRatio"), size_(size), options_(options) {
    CheckSize(size);
    CheckBetween("longest", options.longest, 0, 1);
  }

  void Check(Signature& image) const override {
    NeedResizable(image, options_.interpolation);
    for (Size& size : image.sizes) size = Resized(size);
  }

  void Apply(Canvas& canvas, Draws& /*draws*/) const override {
    Make(ResizeMove{Resized(canvas.geometry().size()), options_.interpolation}, canvas);
  }

 private:
  Size Resized(Size input) const {
    const auto [least, most] = std::minmax({1.0 * input.width / size_.width, 1.0 * input.height / size_.height});
    const double shrink = most * options_.longest + least * (1 - options_.longest);
    return WholeSize(std::nearbyint(input.width / shrink), std::nearbyint(input.height / shrink));
  }

  Size size_;
  transforms::ResizeKeepRatioOptions options_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform ResizeKeepRatio(Size size, const ResizeKeepRatioOptions& options) {
  return image::MakeTransform<image::ResizeKeepRatioStep>(size, options);
}

}  // namespace seekless::transforms
