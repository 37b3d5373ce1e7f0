#include "image/transform/padding.h"
#include "image/transform/step.h"

namespace seekless::image {
namespace {

class PadStep final : public Step {
 public:
  PadStep(transforms::Padding padding, const transforms::PadOptions& options)
      : Step("Pad"), padding_(padding), options_(options) {
    CheckPadding(padding);
    CheckPaddingFill(options.fill);
  }

  void Check(Signature& image) const override {
    NeedPaddable(image, options_);
    for (Size& size : image.sizes) size = Padded(size, padding_).size();
  }

  void Apply(Canvas& canvas, Draws& /*draws*/) const override {
    Make(CropMove{Padded(canvas.geometry().size(), padding_), options_.padding_mode, BackgroundOf(options_)}, canvas);
  }

 private:
  transforms::Padding padding_;
  transforms::PadOptions options_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform Pad(Padding padding, const PadOptions& options) {
  return image::MakeTransform<image::PadStep>(padding, options);
}

}  // namespace seekless::transforms
