#include "image/transform/step.h"

namespace seekless::image {
namespace {

class RandomZoomOutStep final : public Step {
 public:
  explicit RandomZoomOutStep(const transforms::RandomZoomOutOptions& options)
      : Step("RandomZoomOut"), options_(options) {
    CheckPaddingFill(options.fill);
    CheckRange("side_range", options.side_range, 1, kMaxStepSide);
    CheckProbability(options.p);
  }

  void Check(Signature& image) const override {
    NeedPaddable(image, {.fill = options_.fill, .mask_fill = options_.mask_fill});
    image.sizes.clear();
  }

  void Apply(Canvas& canvas, Draws& draws) const override {
    if (!draws.Chance(options_.p)) return;
    const Size input = canvas.geometry().size();
    const auto factor = static_cast<float>(draws.Uniform(options_.side_range));
    const Size size = canvas.geometry().OnGrid(WholeSize(input.width * factor, input.height * factor));
    const int left = -draws.Below(size.width - input.width);
    const int top = -draws.Below(size.height - input.height);
    const Box box = canvas.geometry().ShiftedToGrid({left, top, left + size.width, top + size.height});
    Make(CropMove{.box = box, .background = BackgroundOf(options_)}, canvas);
  }

 private:
  transforms::RandomZoomOutOptions options_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform RandomZoomOut(const RandomZoomOutOptions& options) {
  return image::MakeTransform<image::RandomZoomOutStep>(options);
}

}  // namespace seekless::transforms
