// The steps that leave the image alone.
#include <cfloat>

#include "image/transform/step.h"

namespace seekless::image {
namespace {

class ClampBoundingBoxesStep final : public Step {
 public:
  ClampBoundingBoxesStep() : Step("ClampBoundingBoxes") {}

  void Check(Signature& /*image*/) const override {}
  void Apply(Canvas& canvas, Draws& /*draws*/) const override { canvas.geometry().Add(ClampBoxes{}); }
};

class SanitizeBoundingBoxesStep final : public Step {
 public:
  SanitizeBoundingBoxesStep(double min_size, double min_area) : Step("SanitizeBoundingBoxes") {
    CheckBetween("min_size", min_size, 1, FLT_MAX);
    CheckBetween("min_area", min_area, 1, FLT_MAX);
    rule_ = {static_cast<float>(min_size), static_cast<float>(min_area)};
  }

  void Check(Signature& image) const override {
    if (image.followers.box_fields == 0) Refuse("the target holds no boxes");
  }

  void Apply(Canvas& canvas, Draws& /*draws*/) const override { canvas.geometry().Add(rule_); }

 private:
  DropUnfitBoxes rule_;
};

class MasksToInt64Step final : public Step {
 public:
  MasksToInt64Step() : Step("MasksToInt64") {}

  void Check(Signature& image) const override { image.has_int64_masks = image.followers.masks; }
  void Apply(Canvas& /*canvas*/, Draws& /*draws*/) const override {}
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform ClampBoundingBoxes() { return image::MakeTransform<image::ClampBoundingBoxesStep>(); }

Transform SanitizeBoundingBoxes(double min_size, double min_area) {
  return image::MakeTransform<image::SanitizeBoundingBoxesStep>(min_size, min_area);
}

Transform MasksToInt64() { return image::MakeTransform<image::MasksToInt64Step>(); }

}  // namespace seekless::transforms
