#include <iterator>

#include "image/transform/auto_augment_policies.h"
#include "image/transform/operations.h"
#include "image/transform/step.h"

namespace seekless::image {
namespace {

class AutoAugmentStep final : public Step {
 public:
  explicit AutoAugmentStep(const transforms::AutoAugmentOptions& options) : Step("AutoAugment"), options_(options) {
    CheckWarpFilter(options.interpolation);
    CheckFill(options.fill);
  }

  void Check(Signature& image) const override { NeedPolicyInput(image, options_.fill); }

  void Apply(Canvas& canvas, Draws& draws) const override {
    constexpr MagnitudeScale kScale = {.bins = 10};
    for (const policies::Trial& trial : policy()[draws.Below(std::size(policy()))]) {
      if (!draws.Chance(trial.p)) continue;
      ApplyOperation(canvas, trial.operation, kScale.DrawAmount(trial.operation, trial.magnitude, canvas.size(), draws),
                     {options_.interpolation, PerChannel<uint8_t>(options_.fill)});
    }
  }

 private:
  const policies::Policy& policy() const {
    if (options_.policy == transforms::AutoAugmentPolicy::kCifar10) return policies::kCifar10;
    if (options_.policy == transforms::AutoAugmentPolicy::kSvhn) return policies::kSvhn;
    return policies::kImageNet;
  }

  transforms::AutoAugmentOptions options_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform AutoAugment(const AutoAugmentOptions& options) {
  return image::MakeTransform<image::AutoAugmentStep>(options);
}

}  // namespace seekless::transforms
