#include <utility>

#include "image/transform/step.h"
#include "image/transform/steps/compose.h"

namespace seekless::image {
namespace {

class RandomApplyStep final : public Step {
 public:
  RandomApplyStep(std::vector<Transform> steps, double p) : Step("RandomApply"), steps_(std::move(steps)), p_(p) {
    CheckProbability(p);
  }

  void Check(Signature& image) const override {
    const Signature skipped = image;
    steps_.Check(image);
    if (p_ == 0) image = skipped;
    if (p_ < 1) Merge(image, skipped);
  }

  void Apply(Canvas& canvas, Draws& draws) const override {
    if (draws.Chance(p_)) steps_.Apply(canvas, draws);
  }

 private:
  ComposeStep steps_;
  double p_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform RandomApply(std::vector<Transform> transforms, double p) {
  return image::MakeTransform<image::RandomApplyStep>(std::move(transforms), p);
}

}  // namespace seekless::transforms
