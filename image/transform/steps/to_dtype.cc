#include "image/transform/step.h"

namespace seekless::image {
namespace {

class ToDtypeStep final : public Step {
 public:
  ToDtypeStep(DataType dtype, bool scale) : Step("ToDtype"), dtype_(dtype), scale_(scale) {}

  void Check(Signature& image) const override {
    if (dtype_ == DataType::kUint8) NeedLevels(image);
    Convert(image.values);
  }

  void Apply(Canvas& canvas, Draws& /*draws*/) const override { Convert(canvas.values()); }

 private:
  void Convert(ValueMap& values) const {
    if (scale_ && !values.is_float() && dtype_ != DataType::kUint8) values.scale = ValueMap::Scale::kMultiply;
    values.dtype = dtype_;
  }

  DataType dtype_;
  bool scale_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform ToDtype(DataType dtype, bool scale) { return image::MakeTransform<image::ToDtypeStep>(dtype, scale); }

}  // namespace seekless::transforms
