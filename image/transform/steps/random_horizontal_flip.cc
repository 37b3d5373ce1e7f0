#include "image/transform/step.h"

namespace seekless::image {
namespace {

class RandomHorizontalFlipStep final : public Step {
 public:
  explicit RandomHorizontalFlipStep(double p) : Step("RandomHorizontalFlip"), p_(p) { CheckProbability(p); }

  void Check(Signature& image) const override { NeedMovable(image); }

  void Apply(Canvas& canvas, Draws& draws) const override {
    if (draws.Chance(p_)) Make(FlipMove{}, canvas);
  }

 private:
  double p_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform RandomHorizontalFlip(double p) { return image::MakeTransform<image::RandomHorizontalFlipStep>(p); }

}  // namespace seekless::transforms
