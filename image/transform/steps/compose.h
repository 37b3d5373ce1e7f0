#pragma once

#include <vector>

#include "image/transform/step.h"

namespace seekless::image {

// Steps in a row.
class ComposeStep final : public Step {
 public:
  explicit ComposeStep(std::vector<Transform> steps);

  // Holds no ComposeStep.
  const std::vector<Transform>& steps() const { return steps_; }

  void Check(Signature& image) const override;
  void Apply(Canvas& canvas, Draws& draws) const override;
  Box Footprint(Size input, Draws draws) const override;

 private:
  std::vector<Transform> steps_;
};

}  // namespace seekless::image
