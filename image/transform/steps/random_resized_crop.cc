#include <algorithm>
#include <cmath>

#include "image/transform/step.h"

namespace seekless::image {
namespace {

class RandomResizedCropStep final : public Step {
 public:
  RandomResizedCropStep(Size size, const transforms::RandomResizedCropOptions& options)
      : Step("RandomResizedCrop"), size_(size), options_(options) {
    CheckSize(size);
    CheckRange("scale", options.scale, 0, INFINITY);
    CheckPositiveRange("ratio", options.ratio);
  }

  void Check(Signature& image) const override {
    NeedResizable(image, options_.interpolation);
    image.sizes = {size_};
  }

  void Apply(Canvas& canvas, Draws& draws) const override {
    Make(CropMove{canvas.geometry().OnGrid(DrawBox(canvas.geometry().size(), draws))}, canvas);
    // Here torchvision resizes masks with plain nearest, whichever kind was asked for.
    Make(ResizeMove{size_, options_.interpolation, Interpolation::kNearest}, canvas);
  }

  Box Footprint(Size input, Draws draws) const override { return DrawBox(input, draws); }

 private:
  static constexpr int kAttempts = 10;

  Box DrawBox(Size input, Draws& draws) const {
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      const double area = draws.Uniform(options_.scale) * input.width * input.height;
      const double ratio = draws.LogUniform(options_.ratio);
      const Size crop = {RoundToEven(std::sqrt(area * ratio)), RoundToEven(std::sqrt(area / ratio))};
      if (crop.width > 0 && crop.width <= input.width && crop.height > 0 && crop.height <= input.height) {
        return draws.Place(crop, input);
      }
    }
    // The largest central box of an allowed ratio.
    const int width = std::clamp(RoundToEven(input.height * options_.ratio.max), 1, input.width);
    const int height = std::clamp(RoundToEven(input.width / options_.ratio.min), 1, input.height);
    const int left = (input.width - width) / 2;
    const int top = (input.height - height) / 2;
    return {left, top, left + width, top + height};
  }

  Size size_;
  transforms::RandomResizedCropOptions options_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform RandomResizedCrop(Size size, const RandomResizedCropOptions& options) {
  return image::MakeTransform<image::RandomResizedCropStep>(size, options);
}

}  // namespace seekless::transforms
