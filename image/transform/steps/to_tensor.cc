#include "image/transform/step.h"

namespace seekless::image {
namespace {

class ToTensorStep final : public Step {
 public:
  ToTensorStep() : Step("ToTensor") {}

  void Check(Signature& image) const override {
    if (image.values.is_float()) Refuse("the image is floating-point already");
    image.values = kValues;
  }

  void Apply(Canvas& canvas, Draws& /*draws*/) const override { canvas.values() = kValues; }

 private:
  static constexpr ValueMap kValues = {.dtype = DataType::kFloat32, .scale = ValueMap::Scale::kDivide};
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform ToTensor() { return image::MakeTransform<image::ToTensorStep>(); }

}  // namespace seekless::transforms
