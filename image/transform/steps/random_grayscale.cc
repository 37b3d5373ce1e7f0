#include "image/transform/kernels/color.h"
#include "image/transform/step.h"

namespace seekless::image {
namespace {

class RandomGrayscaleStep final : public Step {
 public:
  explicit RandomGrayscaleStep(double p) : Step("RandomGrayscale"), p_(p) { CheckProbability(p); }

  void Check(Signature& image) const override { NeedLevels(image); }

  void Apply(Canvas& canvas, Draws& draws) const override {
    if (draws.Chance(p_)) canvas.Recolor([](const Planes& image) { ConvertToGray(image, image); });
  }

 private:
  double p_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform RandomGrayscale(double p) { return image::MakeTransform<image::RandomGrayscaleStep>(p); }

}  // namespace seekless::transforms
