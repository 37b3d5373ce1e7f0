#include "image/transform/band_canvas.h"
#include "image/transform/step.h"

namespace seekless::image {
namespace {

class ToTensorStep final : public Step {
 public:
  ToTensorStep() : Step("ToTensor") {}

  void Check(Signature& image) const override {
    if (image.is_stored && image.values.dtype != DataType::kUint8) {
      Refuse("it is for uint8. Use v2's ToDtype, whose scale says whether to divide by the type's largest number");
    }
    if (image.values.is_float()) Refuse("the image is floating-point already");
    image.values = kValues;
  }

  void Apply(Canvas& canvas, Draws& /*draws*/) const override {
    if (canvas.bands() == nullptr) {
      canvas.values() = kValues;
      return;
    }
    static constexpr std::array<float, 1> kLargestLevel = {255};
    canvas.bands()->MakeFloat(false);
    canvas.bands()->Normalize({}, kLargestLevel);
  }

 private:
  static constexpr ValueMap kValues = {.dtype = DataType::kFloat32, .scale = ValueMap::Scale::kDivide};
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform ToTensor() { return image::MakeTransform<image::ToTensorStep>(); }

}  // namespace seekless::transforms
