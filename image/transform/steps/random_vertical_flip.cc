#include "image/transform/step.h"

namespace seekless::image {
namespace {

class RandomVerticalFlipStep final : public Step {
 public:
  explicit RandomVerticalFlipStep(double p) : Step("RandomVerticalFlip"), p_(p) { CheckProbability(p); }

  void Check(Signature& image) const override { NeedMovable(image); }

  void Apply(Canvas& canvas, Draws& draws) const override {
    if (draws.Chance(p_)) Make(FlipMove{.is_vertical = true}, canvas);
  }

 private:
  double p_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform RandomVerticalFlip(double p) { return image::MakeTransform<image::RandomVerticalFlipStep>(p); }

}  // namespace seekless::transforms
