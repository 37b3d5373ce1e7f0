#include <cfloat>

#include "image/transform/step.h"

namespace seekless::image {
namespace {

class NormalizeStep final : public Step {
 public:
  NormalizeStep(const std::vector<double>& mean, const std::vector<double>& std)
      : Step("Normalize"), mean_count_(mean.size()), std_count_(std.size()) {
    CheckCounts(3);
    for (const double value : mean) CheckBetween("mean", value, -FLT_MAX, FLT_MAX);
    for (const double value : std) {
      CheckBetween("std", value, -FLT_MAX, FLT_MAX);
      if (static_cast<float>(value) == 0) Refuse("std must not be 0");
    }
    mean_ = PerChannel<float>(mean);
    std_ = PerChannel<float>(std);
  }

  void Check(Signature& image) const override {
    if (!image.values.is_float()) Refuse("it needs floating-point values, so put ToTensor or ToDtype before it");
    CheckCounts(image.channels);
    image.values.Normalize(mean_, std_);
  }

  void Apply(Canvas& canvas, Draws& /*draws*/) const override {
    canvas.values().Normalize(mean_, std_);
    for (Patch& patch : canvas.patches()) patch.later.Normalize(mean_, std_);
  }

 private:
  void CheckCounts(int channels) const {
    CheckCount("mean", mean_count_, channels);
    CheckCount("std", std_count_, channels);
  }

  size_t mean_count_;
  size_t std_count_;
  std::array<float, 3> mean_;
  std::array<float, 3> std_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform Normalize(const std::vector<double>& mean, const std::vector<double>& std) {
  return image::MakeTransform<image::NormalizeStep>(mean, std);
}

}  // namespace seekless::transforms
