#include <algorithm>
#include <array>
#include <numeric>
#include <span>
#include <utility>

#include "image/transform/step.h"

namespace seekless::image {
namespace {

class RandomOrderStep final : public Step {
 public:
  explicit RandomOrderStep(std::vector<Transform> steps) : Step("RandomOrder"), steps_(std::move(steps)) {
    CheckBetween("the number of steps", steps_.size(), 1, kMaxSteps);
  }

  void Check(Signature& image) const override {
    const auto keeps_signature = [&](const Transform& step) { return After(step, image) == image; };
    if (std::all_of(steps_.begin(), steps_.end(), keeps_signature)) return;
    // Covers every order: after[set] is the image once that set of steps has run, whichever of them came last.
    std::vector<Signature> after(size_t{1} << steps_.size(), image);
    for (size_t set = 1; set < after.size(); ++set) {
      bool is_first = true;
      for (size_t last = 0; last < steps_.size(); ++last) {
        if ((set >> last & 1) == 0) continue;
        const Signature outcome = After(steps_[last], after[set ^ size_t{1} << last]);
        if (std::exchange(is_first, false)) after[set] = outcome;
        Merge(after[set], outcome);
      }
    }
    image = after.back();
  }

  void Apply(Canvas& canvas, Draws& draws) const override {
    std::array<size_t, kMaxSteps> room;
    const std::span<size_t> order(room.data(), steps_.size());
    std::iota(order.begin(), order.end(), 0);
    draws.Shuffle(order);
    for (const size_t next : order) steps_[next].step().Apply(canvas, draws);
  }

 private:
  static constexpr size_t kMaxSteps = 12;  // each one more doubles the work of Check

  static Signature After(const Transform& step, Signature image) {
    step.step().Check(image);
    return image;
  }

  std::vector<Transform> steps_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform RandomOrder(std::vector<Transform> transforms) {
  return image::MakeTransform<image::RandomOrderStep>(std::move(transforms));
}

}  // namespace seekless::transforms
