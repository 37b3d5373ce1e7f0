#include "image/transform/step.h"

namespace seekless::image {
namespace {

class CenterCropStep final : public Step {
 public:
  CenterCropStep(const char* name, Size size, const transforms::PadOptions& options)
      : Step(name), size_(size), options_(options) {
    CheckSize(size);
    CheckPaddingFill(options.fill);
  }

  void Check(Signature& image) const override {
    NeedMovable(image);
    NeedFill(image, options_.fill);
    NeedFollowablePadding(image, options_);
    if (!image.is_stored && !CanPad(image.values, options_)) {
      for (const Size size : image.SizesToCheck()) {
        if (Pads(size)) NeedPaddable(image, options_);
      }
    }
    image.sizes = {size_};
  }

  void Apply(Canvas& canvas, Draws& /*draws*/) const override {
    Geometry& geometry = canvas.geometry();
    // Check cannot know a size that was drawn.
    if (Pads(geometry.size()) && !CanPad(canvas.values(), options_)) NeedLevels({.values = canvas.values()});
    const Size excess = {geometry.size().width - size_.width, geometry.size().height - size_.height};
    const int left = Offset(excess.width);
    const int top = Offset(excess.height);
    // For boxes, torchvision rounds the offset of padding to even too, which can put them a pixel further.
    geometry.Add(ShiftBoxes{left - RoundToEven(excess.width / 2.0), top - RoundToEven(excess.height / 2.0)});
    const Box box = geometry.ShiftedToGrid({left, top, left + size_.width, top + size_.height});
    Make(CropMove{box, options_.padding_mode, BackgroundOf(options_)}, canvas);
  }

 private:
  bool Pads(Size input) const { return input.width < size_.width || input.height < size_.height; }

  // torchvision rounds a crop's offset to even, and puts the odd pixel of padding last.
  static int Offset(int excess) { return excess >= 0 ? RoundToEven(excess / 2.0) : excess / 2; }

  Size size_;
  transforms::PadOptions options_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform CenterCrop(Size size) {
  return image::MakeTransform<image::CenterCropStep>("CenterCrop", size, PadOptions{});
}

Transform CenterCropOrPad(Size size, const PadOptions& options) {
  return image::MakeTransform<image::CenterCropStep>("CenterCropOrPad", size, options);
}

}  // namespace seekless::transforms
