#include <fmt/core.h>

#include "image/transform/kernels/filter.h"
#include "image/transform/step.h"

namespace seekless::image {
namespace {

class GaussianBlurStep final : public Step {
 public:
  GaussianBlurStep(Size kernel, transforms::Range sigma) : Step("GaussianBlur"), kernel_(kernel), sigma_(sigma) {
    for (const int side : {kernel.width, kernel.height}) {
      CheckBetween("kernel_size", side, 1, kMaxBlurKernel);
      if (side % 2 == 0) Refuse(fmt::format("kernel_size must be odd, not {}", side));
    }
    CheckPositiveRange("sigma", sigma);
  }

  void Check(Signature& image) const override {
    NeedLevels(image);
    for (const Size size : image.SizesToCheck()) CheckFits(size);
  }

  void Apply(Canvas& canvas, Draws& draws) const override {
    CheckFits(canvas.size());
    const Planes in = canvas.Pixels();
    Blur(in, kernel_, draws.Uniform(sigma_), canvas.scratch(), canvas.Replace(in.channels, in.size()));
  }

 private:
  void CheckFits(Size size) const {
    if (kernel_.width / 2 < size.width && kernel_.height / 2 < size.height) return;
    Refuse(
        fmt::format("kernel_size {} x {} is too large for an image of {} x {} pixels; it must be less than twice that",
                    kernel_.width, kernel_.height, size.width, size.height));
  }

  Size kernel_;
  transforms::Range sigma_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform GaussianBlur(Size kernel_size, Range sigma) {
  return image::MakeTransform<image::GaussianBlurStep>(kernel_size, sigma);
}

}  // namespace seekless::transforms
