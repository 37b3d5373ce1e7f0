// Augmentation steps, with torchvision's names, arguments and defaults.
#pragma once

#include <memory>
#include <utility>

namespace seekless {

namespace image {
class Step;
}

// One step of a transform. Immutable and cheap to copy.
class Transform {
 public:
  explicit Transform(std::shared_ptr<const image::Step> step) : step_(std::move(step)) {}

  const image::Step& step() const { return *step_; }

 private:
  std::shared_ptr<const image::Step> step_;
};

}  // namespace seekless
