#include <optional>
#include <utility>
#include <vector>

#include "image/transform/kernels/color.h"
#include "image/transform/operations.h"
#include "image/transform/step.h"

namespace seekless::image {
namespace {

class ColorJitterStep final : public Step {
 public:
  explicit ColorJitterStep(const transforms::ColorJitterOptions& options) : Step("ColorJitter") {
    Add("brightness", options.brightness, {0, INFINITY}, Recolor<AdjustBrightness>);
    Add("contrast", options.contrast, {0, INFINITY}, AdjustContrast);
    Add("saturation", options.saturation, {0, INFINITY}, Recolor<AdjustSaturation>);
    Add("hue", options.hue, {-0.5, 0.5}, Recolor<AdjustHue>);
  }

  void Check(Signature& image) const override { NeedLevels(image); }

  void Apply(Canvas& canvas, Draws& draws) const override {
    std::array<size_t, 4> order = {0, 1, 2, 3};
    for (size_t i = 0; i < adjustments_.size(); ++i) {
      std::swap(order[i], order[i + draws.Below(adjustments_.size() - i)]);
      const Adjustment& next = adjustments_[order[i]];
      next.adjust(canvas, draws.Uniform(next.range));
    }
  }

 private:
  using Adjust = void (*)(Canvas&, double);

  struct Adjustment {
    Adjust adjust;
    transforms::Range range;
  };

  template <void (*kKernel)(const Planes&, double)>
  static void Recolor(Canvas& canvas, double amount) {
    canvas.Recolor([amount](const Planes& image) { kKernel(image, amount); });
  }

  void Add(const char* argument, std::optional<transforms::Range> range, transforms::Range allowed, Adjust adjust) {
    if (!range) return;
    CheckRange(argument, *range, allowed.min, allowed.max);
    adjustments_.push_back({adjust, *range});
  }

  std::vector<Adjustment> adjustments_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform ColorJitter(const ColorJitterOptions& options) {
  return image::MakeTransform<image::ColorJitterStep>(options);
}

}  // namespace seekless::transforms
