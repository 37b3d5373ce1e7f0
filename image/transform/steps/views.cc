#include "image/transform/steps/views.h"

#include <utility>

namespace seekless::image {

ViewsStep::ViewsStep(std::vector<Transform> views) : Step("Views"), views_(std::move(views)) {
  if (views_.empty()) Refuse("give at least one view");
}

void ViewsStep::Check(Signature& /*image*/) const {
  Refuse("a transform can have only one, and not inside RandomApply, RandomChoice, RandomOrder or another Views");
}

}  // namespace seekless::image

namespace seekless::transforms {

Transform Views(std::vector<Transform> views) { return image::MakeTransform<image::ViewsStep>(std::move(views)); }

}  // namespace seekless::transforms
