#include <fmt/core.h>

#include <algorithm>

#include "image/transform/padding.h"
#include "image/transform/step.h"

namespace seekless::image {
namespace {

class RandomCropStep final : public Step {
 public:
  RandomCropStep(Size size, const transforms::RandomCropOptions& options)
      : Step("RandomCrop"), size_(size), options_(options) {
    CheckSize(size);
    CheckPadding(options.padding);
    CheckPaddingFill(options.fill);
  }

  void Check(Signature& image) const override {
    NeedMovable(image);
    if (options_.pad_if_needed || Padded({}, options_.padding) != Box{}) {
      NeedPaddable(image, {options_.fill, options_.padding_mode, options_.mask_fill});
    }
    if (!options_.pad_if_needed) {
      for (const Size size : image.SizesToCheck()) Bounds(size);
    }
    image.sizes = {size_};
  }

  void Apply(Canvas& canvas, Draws& draws) const override {
    const Box bounds = Bounds(canvas.geometry().size());
    const Box box = canvas.geometry().ShiftedToGrid(Nested(bounds, draws.Place(size_, bounds.size())));
    if (box == bounds && box == WholeOf(canvas.geometry().size())) return;  // which does not clamp boxes either
    Make(CropMove{box, options_.padding_mode, BackgroundOf(options_)}, canvas);
  }

 private:
  // The padded image, relative to the input.
  Box Bounds(Size input) const {
    const Box box = Padded(input, options_.padding);
    const int lacking_x = std::max(0, size_.width - box.width());
    const int lacking_y = std::max(0, size_.height - box.height());
    if ((lacking_x > 0 || lacking_y > 0) && !options_.pad_if_needed) {
      Refuse(
          fmt::format("an image of {} x {} pixels is too small for a crop of {} x {}; Resize it first, or set "
                      "pad_if_needed",
                      input.width, input.height, size_.width, size_.height));
    }
    // torchvision adds all that is lacking on both sides.
    return {box.left - lacking_x, box.top - lacking_y, box.right + lacking_x, box.bottom + lacking_y};
  }

  Size size_;
  transforms::RandomCropOptions options_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform RandomCrop(Size size, const RandomCropOptions& options) {
  return image::MakeTransform<image::RandomCropStep>(size, options);
}

}  // namespace seekless::transforms
