#include <algorithm>
#include <cfloat>

#include "image/transform/band_canvas.h"
#include "image/transform/step.h"

namespace seekless::image {
namespace {

class NormalizeStep final : public Step {
 public:
  NormalizeStep(const std::vector<double>& mean, const std::vector<double>& std)
      : Step("Normalize"), mean_(mean.size()), std_(std.size()) {
    if (mean.empty() || std.empty()) Refuse("mean and std must have values");
    for (const double value : mean) CheckBetween("mean", value, -FLT_MAX, FLT_MAX);
    for (const double value : std) {
      CheckBetween("std", value, -FLT_MAX, FLT_MAX);
      if (static_cast<float>(value) == 0) Refuse("std must not be 0");
    }
    std::copy(mean.begin(), mean.end(), mean_.begin());
    std::copy(std.begin(), std.end(), std_.begin());
  }

  void Check(Signature& image) const override {
    if (!image.values.is_float() && image.has_known_type()) {
      Refuse("it needs floating-point values, so put ToTensor or ToDtype before it");
    }
    CheckCount("mean", mean_.size(), image.channels);
    CheckCount("std", std_.size(), image.channels);
    AddTo(image.values);
  }

  void Apply(Canvas& canvas, Draws& /*draws*/) const override {
    if (canvas.bands() != nullptr) return canvas.bands()->Normalize(mean_, std_);
    AddTo(canvas.values());
    for (Patch& patch : canvas.patches()) AddTo(patch.later);
  }

 private:
  void AddTo(ValueMap& values) const { values.Normalize(PerChannel<float>(mean_), PerChannel<float>(std_)); }

  std::vector<float> mean_;
  std::vector<float> std_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform Normalize(const std::vector<double>& mean, const std::vector<double>& std) {
  return image::MakeTransform<image::NormalizeStep>(mean, std);
}

}  // namespace seekless::transforms
