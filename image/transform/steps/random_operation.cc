// The steps that apply one of the policies' operations, at a fixed amount, to some of the images.
#include "image/transform/operations.h"
#include "image/transform/step.h"

namespace seekless::image {
namespace {

class RandomOperationStep final : public Step {
 public:
  RandomOperationStep(const char* name, double p, Operation operation, double amount = 0)
      : Step(name), p_(p), operation_(operation), amount_(amount) {
    CheckProbability(p);
    if (operation == Operation::kPosterize) CheckBetween("bits", amount, 0, 8);
    if (operation == Operation::kSharpness) CheckBetween("sharpness_factor", amount, 0, INFINITY);
  }

  void Check(Signature& image) const override { NeedLevels(image); }

  void Apply(Canvas& canvas, Draws& draws) const override {
    if (draws.Chance(p_)) ApplyOperation(canvas, operation_, amount_, {});
  }

 private:
  double p_;
  Operation operation_;
  double amount_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform RandomAdjustSharpness(double sharpness_factor, double p) {
  return image::MakeTransform<image::RandomOperationStep>("RandomAdjustSharpness", p, image::Operation::kSharpness,
                                                          sharpness_factor);
}

Transform RandomAutocontrast(double p) {
  return image::MakeTransform<image::RandomOperationStep>("RandomAutocontrast", p, image::Operation::kAutoContrast);
}

Transform RandomEqualize(double p) {
  return image::MakeTransform<image::RandomOperationStep>("RandomEqualize", p, image::Operation::kEqualize);
}

Transform RandomInvert(double p) {
  return image::MakeTransform<image::RandomOperationStep>("RandomInvert", p, image::Operation::kInvert);
}

Transform RandomPosterize(int bits, double p) {
  return image::MakeTransform<image::RandomOperationStep>("RandomPosterize", p, image::Operation::kPosterize, bits);
}

}  // namespace seekless::transforms
