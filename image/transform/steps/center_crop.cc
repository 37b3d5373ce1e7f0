#include "image/transform/padding.h"
#include "image/transform/step.h"

namespace seekless::image {
namespace {

class CenterCropStep final : public Step {
 public:
  explicit CenterCropStep(Size size) : Step("CenterCrop"), size_(size) { CheckSize(size); }

  void Check(Signature& image) const override {
    NeedMovable(image);
    if (!image.values.keeps_zero()) {
      for (const Size size : image.SizesToCheck()) {
        if (size.width < size_.width || size.height < size_.height) NeedPaddable(image, {});
      }
    }
    image.sizes = {size_};
  }

  void Apply(Canvas& canvas, Draws& /*draws*/) const override {
    const int left = Offset(canvas.size().width - size_.width);
    const int top = Offset(canvas.size().height - size_.height);
    CropPadded(canvas, {left, top, left + size_.width, top + size_.height}, transforms::PaddingMode::kConstant, {});
  }

 private:
  // torchvision rounds a crop's offset to even, and puts the odd pixel of padding last.
  static int Offset(int excess) { return excess >= 0 ? RoundToEven(excess / 2.0) : excess / 2; }

  Size size_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform CenterCrop(Size size) { return image::MakeTransform<image::CenterCropStep>(size); }

}  // namespace seekless::transforms
