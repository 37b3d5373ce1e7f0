#include <algorithm>

#include "image/transform/kernels/color.h"
#include "image/transform/operations.h"
#include "image/transform/step.h"

namespace seekless::image {
namespace {

class RandomPhotometricDistortStep final : public Step {
 public:
  explicit RandomPhotometricDistortStep(const transforms::RandomPhotometricDistortOptions& options)
      : Step("RandomPhotometricDistort"), options_(options) {
    CheckRange("brightness", options.brightness, 0, INFINITY);
    CheckRange("contrast", options.contrast, 0, INFINITY);
    CheckRange("saturation", options.saturation, 0, INFINITY);
    CheckRange("hue", options.hue, -0.5, 0.5);
    CheckProbability(options.p);
  }

  void Check(Signature& image) const override { NeedLevels(image); }

  void Apply(Canvas& canvas, Draws& draws) const override {
    const auto maybe = [&](void (*adjust)(const Planes&, double), transforms::Range range) {
      if (!draws.Chance(options_.p)) return;
      canvas.Recolor([adjust, amount = draws.Uniform(range)](const Planes& image) { adjust(image, amount); });
    };
    const bool changes_contrast = draws.Chance(options_.p);
    const bool contrast_comes_first = draws.Chance(0.5);
    maybe(AdjustBrightness, options_.brightness);
    if (changes_contrast && contrast_comes_first) AdjustContrast(canvas, draws.Uniform(options_.contrast));
    maybe(AdjustSaturation, options_.saturation);
    maybe(AdjustHue, options_.hue);
    if (changes_contrast && !contrast_comes_first) AdjustContrast(canvas, draws.Uniform(options_.contrast));
    if (draws.Chance(options_.p)) ShuffleChannels(canvas, draws);
  }

 private:
  static void ShuffleChannels(Canvas& canvas, Draws& draws) {
    for (int first = 0; first + 1 < canvas.channels(); ++first) {
      const int second = first + draws.Below(canvas.channels() - first);
      if (first == second) continue;
      canvas.Recolor([first, second](const Planes& image) {
        std::swap_ranges(image.Row(first, 0), image.Row(first, image.height), image.Row(second, 0));
      });
    }
  }

  transforms::RandomPhotometricDistortOptions options_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform RandomPhotometricDistort(const RandomPhotometricDistortOptions& options) {
  return image::MakeTransform<image::RandomPhotometricDistortStep>(options);
}

}  // namespace seekless::transforms
