// The operations of Pillow that a deferred image notes down.
#include <utility>

#include "image/codecs/orientation.h"
#include "image/transform/kernels/filter.h"
#include "image/transform/kernels/levels.h"
#include "image/transform/padding.h"
#include "image/transform/step.h"
#include "seekless/internal/deferred_image.h"

namespace seekless::image {
namespace {

// `size_of` gives the size of the result from that of the input, and `apply` changes a canvas.
template <typename SizeOf, typename Change>
class PillowStep final : public Step {
 public:
  PillowStep(SizeOf size_of, Change change) : Step("Pillow"), size_of_(size_of), change_(std::move(change)) {}

  void Check(Signature& image) const override {
    for (Size& size : image.sizes) size = size_of_(size);
  }

  // Later steps draw for the geometry's size. No mask or box follows a deferred image, so it can start afresh.
  void Apply(Canvas& canvas, Draws& /*draws*/) const override {
    change_(canvas);
    canvas.geometry().Start({canvas.size()});
  }

 private:
  SizeOf size_of_;
  Change change_;
};

template <typename SizeOf, typename Change>
Transform MakePillowStep(SizeOf size_of, Change change) {
  return MakeTransform<PillowStep<SizeOf, Change>>(size_of, std::move(change));
}

Size SameSize(Size size) { return size; }

}  // namespace
}  // namespace seekless::image

namespace seekless::internal::pillow {

using image::Canvas;
using image::MakePillowStep;
using image::Planes;

Transform Crop(Box box) {
  return MakePillowStep([box](Size) { return box.size(); },
                        [box](Canvas& canvas) { CropPadded(canvas, box, transforms::PaddingMode::kConstant, {}); });
}

void FollowVersion(int major) {
  image::transforms_pass_order = major >= 13 ? image::PassOrder::kPillow13 : image::PassOrder::kPillow12;
}

Transform Resize(Size size, Interpolation filter) {
  return MakePillowStep([size](Size) { return size; }, [size, filter](Canvas& canvas) { canvas.Resize(size, filter); });
}

Transform Transpose(int orientation) {
  const auto size_of = [orientation](Size size) { return image::OrientedSize(size, orientation); };
  return MakePillowStep(size_of, [orientation, size_of](Canvas& canvas) {
    constexpr int kMirrored = 2;
    if (orientation == kMirrored) return canvas.Mirror();
    const Planes in = canvas.Pixels();
    CopyOriented(in, orientation, canvas.Replace(in.channels, size_of(in.size())));
  });
}

Transform GaussianBlur(float radius_across, float radius_down) {
  return MakePillowStep(image::SameSize, [radius_across, radius_down](Canvas& canvas) {
    const Planes pixels = canvas.Pixels();
    BlurWithBoxes(pixels, radius_across, radius_down, canvas.scratch());
  });
}

Transform Point(std::vector<uint8_t> table) {
  table.resize(size_t{3} * 256);
  return MakePillowStep(image::SameSize, [table = std::move(table)](Canvas& canvas) {
    canvas.Recolor([&table](const Planes& pixels) { LookUp(pixels, table.data()); });
  });
}

}  // namespace seekless::internal::pillow
