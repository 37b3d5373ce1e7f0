#include <algorithm>

#include "image/transform/step.h"

namespace seekless::image {
namespace {

class RandomVerticalFlipStep final : public Step {
 public:
  explicit RandomVerticalFlipStep(double p) : Step("RandomVerticalFlip"), p_(p) { CheckProbability(p); }

  void Check(Signature& image) const override { NeedMovable(image); }

  void Apply(Canvas& canvas, Draws& draws) const override {
    if (!draws.Chance(p_)) return;
    const Planes in = canvas.Pixels();
    const Planes out = canvas.Replace(in.channels, in.size());
    for (int c = 0; c < in.channels; ++c) {
      for (int y = 0; y < in.height; ++y) std::copy_n(in.Row(c, in.height - 1 - y), in.width, out.Row(c, y));
    }
  }

 private:
  double p_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform RandomVerticalFlip(double p) { return image::MakeTransform<image::RandomVerticalFlipStep>(p); }

}  // namespace seekless::transforms
