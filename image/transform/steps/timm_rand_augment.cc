#include <algorithm>
#include <cmath>

#include "image/transform/operations.h"
#include "image/transform/step.h"
#include "image/transform/timm_config.h"

namespace seekless::image {
namespace {

struct TimmChoice {
  Operation operation;
  double weight;  // with "tweights"
};

constexpr TimmChoice kTimmChoices[] = {
    {Operation::kRotate, 3},         {Operation::kShearX, 2},          {Operation::kShearY, 2},
    {Operation::kTranslateX, 1},     {Operation::kTranslateY, 1},      {Operation::kColor, 0.25},
    {Operation::kSharpness, 0.25},   {Operation::kAutoContrast, 0.25}, {Operation::kSolarize, 0.05},
    {Operation::kSolarizeAdd, 0.05}, {Operation::kContrast, 0.05},     {Operation::kBrightness, 0.05},
    {Operation::kEqualize, 0.05},    {Operation::kPosterize, 0.05},    {Operation::kInvert, 0.05}};

class TimmRandAugmentStep final : public Step {
 public:
  TimmRandAugmentStep(std::string_view config, const transforms::TimmRandAugmentOptions& options)
      : Step("TimmRandAugment"), config_(ParseTimmConfig(config)), options_(options) {
    CheckBetween("mmax", config_.magnitude_max, 0, kMaxMagnitude);
    CheckBetween("n", config_.layers, 0, config_.weighted ? std::size(kTimmChoices) : kMaxOperationsInARow);
    if (config_.layers != std::floor(config_.layers)) Refuse("n must be a whole number");
    CheckProbability(config_.probability);
    if (options.interpolation) CheckWarpFilter(*options.interpolation);
    CheckFill(options.fill);
    for (size_t i = 0; i < weights_.size(); ++i) weights_[i] = config_.weighted ? kTimmChoices[i].weight : 1;
  }

  void Check(Signature& image) const override { NeedPolicyInput(image, options_.fill); }

  void Apply(Canvas& canvas, Draws& draws) const override {
    auto weights = weights_;
    for (int layer = 0; layer < config_.layers; ++layer) {
      const size_t choice = draws.Weighted(weights);
      if (config_.weighted) weights[choice] = 0;  // a weighted choice is never repeated
      if (!draws.Chance(config_.probability)) continue;
      const Operation operation = kTimmChoices[choice].operation;
      const double amount = DrawAmount(operation, canvas.size(), draws);
      const Interpolation either = draws.Chance(0.5) ? Interpolation::kBilinear : Interpolation::kBicubic;
      ApplyOperation(canvas, operation, amount,
                     {options_.interpolation.value_or(either), PerChannel<uint8_t>(options_.fill)});
    }
  }

 private:
  static constexpr double kMaxMagnitude = 1000;
  static constexpr double kUniformAboveStd = 100;

  // The magnitude divided by its usual maximum.
  double DrawStrength(Draws& draws) const {
    const double magnitude = config_.magnitude_std > kUniformAboveStd
                                 ? draws.Uniform({0, config_.magnitude})
                                 : config_.magnitude + config_.magnitude_std * draws.Normal();
    return std::clamp(magnitude, 0.0, config_.magnitude_max) / 10;
  }

  double DrawAmount(Operation operation, Size image, Draws& draws) const {
    const double strength = DrawStrength(draws);
    const double either_way = draws.Sign() * strength;
    const bool increasing = config_.increasing || config_.weighted;
    switch (operation) {
      case Operation::kRotate:
        return either_way * 30;
      case Operation::kShearX:
      case Operation::kShearY:
        return either_way * 0.3;
      case Operation::kTranslateX:
        return either_way * 0.45 * image.width;
      case Operation::kTranslateY:
        return either_way * 0.45 * image.height;
      case Operation::kPosterize:
        return std::clamp(increasing ? 4 - std::floor(strength * 4) : std::floor(strength * 4), 0.0, 8.0);
      case Operation::kSolarize:
        return increasing ? 256 - std::floor(strength * 256) : std::floor(strength * 256);
      case Operation::kSolarizeAdd:
        return std::min(strength * 110, 128.0);
      default:  // a factor, where the operation takes any amount
        return increasing ? std::max(0.1, 1 + either_way * 0.9) : strength * 1.8 + 0.1;
    }
  }

  TimmConfig config_;
  transforms::TimmRandAugmentOptions options_;
  std::array<double, std::size(kTimmChoices)> weights_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform TimmRandAugment(std::string_view config, const TimmRandAugmentOptions& options) {
  return image::MakeTransform<image::TimmRandAugmentStep>(config, options);
}

}  // namespace seekless::transforms
