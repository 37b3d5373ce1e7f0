#include <fmt/core.h>

#include <numeric>
#include <utility>

#include "image/transform/step.h"

namespace seekless::image {
namespace {

class RandomChoiceStep final : public Step {
 public:
  RandomChoiceStep(std::vector<Transform> steps, const std::vector<double>& p)
      : Step("RandomChoice"), steps_(std::move(steps)), weights_(p) {
    if (steps_.empty()) Refuse("give at least one step");
    if (p.empty()) weights_.assign(steps_.size(), 1);
    if (weights_.size() != steps_.size()) Refuse(fmt::format("p has {} weights for {} steps", p.size(), steps_.size()));
    for (const double weight : weights_) CheckBetween("p", weight, 0, INFINITY);
    const double total = std::accumulate(weights_.begin(), weights_.end(), 0.0);
    CheckPositiveRange("the sum of p", {total, total});
  }

  void Check(Signature& image) const override {
    const Signature input = image;
    steps_.front().step().Check(image);
    for (size_t i = 1; i < steps_.size(); ++i) {
      Signature outcome = input;
      steps_[i].step().Check(outcome);
      Merge(image, outcome);
    }
  }

  void Apply(Canvas& canvas, Draws& draws) const override {
    steps_[draws.Weighted(weights_)].step().Apply(canvas, draws);
  }

 private:
  std::vector<Transform> steps_;
  std::vector<double> weights_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform RandomChoice(std::vector<Transform> transforms, const std::vector<double>& p) {
  return image::MakeTransform<image::RandomChoiceStep>(std::move(transforms), p);
}

}  // namespace seekless::transforms
