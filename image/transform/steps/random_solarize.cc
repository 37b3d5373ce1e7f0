#include "image/transform/kernels/levels.h"
#include "image/transform/step.h"

namespace seekless::image {
namespace {

class RandomSolarizeStep final : public Step {
 public:
  RandomSolarizeStep(double threshold, double p) : Step("RandomSolarize"), threshold_(threshold), p_(p) {
    CheckBetween("threshold", threshold, 0, 256);
    CheckProbability(p);
  }

  void Check(Signature& image) const override { NeedLevels(image); }

  void Apply(Canvas& canvas, Draws& draws) const override {
    if (draws.Chance(p_)) canvas.Recolor([this](const Planes& image) { Solarize(image, threshold_); });
  }

 private:
  double threshold_;
  double p_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform RandomSolarize(double threshold, double p) {
  return image::MakeTransform<image::RandomSolarizeStep>(threshold, p);
}

}  // namespace seekless::transforms
