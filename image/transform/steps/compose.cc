#include "image/transform/steps/compose.h"

#include <utility>

namespace seekless::image {

ComposeStep::ComposeStep(std::vector<Transform> steps) : Step("Compose") {
  for (Transform& step : steps) {
    if (const auto* nested = dynamic_cast<const ComposeStep*>(&step.step())) {
      steps_.insert(steps_.end(), nested->steps_.begin(), nested->steps_.end());
    } else {
      steps_.push_back(std::move(step));
    }
  }
}

void ComposeStep::Check(Signature& image) const {
  for (const Transform& step : steps_) step.step().Check(image);
}

void ComposeStep::Apply(Canvas& canvas, Draws& draws) const {
  for (const Transform& step : steps_) step.step().Apply(canvas, draws);
}

Box ComposeStep::Footprint(Size input, Draws draws) const {
  return steps_.empty() ? WholeOf(input) : steps_.front().step().Footprint(input, draws);
}

}  // namespace seekless::image

namespace seekless::transforms {

Transform Compose(std::vector<Transform> transforms) {
  return image::MakeTransform<image::ComposeStep>(std::move(transforms));
}

}  // namespace seekless::transforms
