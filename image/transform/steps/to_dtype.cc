#include <fmt/core.h>

#include "image/transform/band_canvas.h"
#include "image/transform/step.h"

namespace seekless::image {
namespace {

class ToDtypeStep final : public Step {
 public:
  ToDtypeStep(DataType dtype, bool scale) : Step("ToDtype"), dtype_(dtype), scale_(scale) {}

  void Check(Signature& image) const override {
    if (!image.is_stored && !IsFloat(dtype_)) NeedLevels(image);
    if (!IsFloat(dtype_) && dtype_ != image.values.dtype && (image.has_known_type() || image.values.is_float())) {
      Refuse(fmt::format("it makes floats, but cannot turn {} into {}", DataTypeName(image.values.dtype),
                         DataTypeName(dtype_)));
    }
    Convert(image.values);
  }

  void Apply(Canvas& canvas, Draws& /*draws*/) const override {
    if (canvas.bands() == nullptr) return Convert(canvas.values());
    if (IsFloat(dtype_)) canvas.bands()->MakeFloat(scale_);
  }

 private:
  void Convert(ValueMap& values) const {
    if (scale_ && !values.is_float() && IsFloat(dtype_)) values.scale = ValueMap::Scale::kMultiply;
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
