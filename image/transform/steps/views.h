#pragma once

#include <vector>

#include "image/transform/step.h"

namespace seekless::image {

// Marks where a transform branches. Pipeline takes it apart, so one that is checked as a step is in the wrong place.
class ViewsStep final : public Step {
 public:
  explicit ViewsStep(std::vector<Transform> views);

  const std::vector<Transform>& views() const { return views_; }

  void Check(Signature& image) const override;
  void Apply(Canvas& /*canvas*/, Draws& /*draws*/) const override {}

 private:
  std::vector<Transform> views_;
};

}  // namespace seekless::image
