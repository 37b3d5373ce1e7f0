#include <cmath>
#include <numbers>

#include "image/transform/kernels/warp.h"
#include "image/transform/step.h"

namespace seekless::image {
namespace {

class RandomRotationStep final : public Step {
 public:
  RandomRotationStep(transforms::Range degrees, const transforms::RandomRotationOptions& options)
      : Step("RandomRotation"), degrees_(degrees), options_(options) {
    CheckRange("degrees", degrees, -kMaxDegrees, kMaxDegrees);
    CheckCenter(options.center);
    CheckWarpFilter(options.interpolation);
    CheckFill(options.fill);
  }

  void Check(Signature& image) const override {
    NeedWarpable(image, options_.fill, options_.mask_fill);
    if (!options_.expand) return;
    // torchvision's boxes would miss their objects.
    if (options_.center && image.followers.box_fields > 0) Refuse("boxes cannot follow expand with a center");
    if (degrees_.min != degrees_.max) image.sizes.clear();
    for (Size& size : image.sizes) size = Turned(size, static_cast<float>(degrees_.min)).size;
  }

  void Apply(Canvas& canvas, Draws& draws) const override {
    const Rotation rotation = Turned(canvas.geometry().size(), draws.UniformFloat(degrees_));
    const auto kind = options_.expand ? WarpMove::Kind::kExpandingAffine : WarpMove::Kind::kAffine;
    Make(WarpMove{kind, {rotation.map}, rotation.size, options_.interpolation, BackgroundOf(options_)}, canvas);
  }

 private:
  struct Rotation {
    Affine map;
    Size size;
  };

  // The order of the operations is Pillow's, whose rounding decides ties and the expanded size.
  Rotation Turned(Size input, double degrees) const {
    degrees = std::fmod(degrees, 360);
    if (degrees < 0) degrees += 360;
    const double radians = degrees * (std::numbers::pi / 180);
    const double cos = ToFifteenDecimals(std::cos(radians));
    const double sin = ToFifteenDecimals(std::sin(radians));
    const Point center = options_.center.value_or(Point{input.width / 2.0, input.height / 2.0});
    Affine map = {cos, -sin, 0, sin, cos, 0};
    const Point origin = map({-center.x, -center.y});
    map.x0 = origin.x + center.x;
    map.y0 = origin.y + center.y;
    if (!options_.expand) return {map, input};

    const bool swaps_sides = !options_.center && (degrees == 90 || degrees == 270);
    const Size size = swaps_sides ? Size{input.height, input.width} : SizeAround(map, input);
    const Point corner = map({(input.width - size.width) / 2.0, (input.height - size.height) / 2.0});
    map.x0 = corner.x;
    map.y0 = corner.y;
    return {map, size};
  }

  // Python's round(value, 15), which makes quarter turns exact. The fma recovers what the product rounded away.
  static double ToFifteenDecimals(double value) {
    const double near = std::nearbyint(value * 1e15);
    return (near + std::nearbyint(std::fma(value, 1e15, -near))) / 1e15;
  }

  static Size SizeAround(const Affine& map, Size input) {
    const Bounds bounds = BoundsUnder(map, {0, 0, 1.0 * input.width, 1.0 * input.height});
    return {RoundToEven(std::ceil(bounds.right) - std::floor(bounds.left)),
            RoundToEven(std::ceil(bounds.bottom) - std::floor(bounds.top))};
  }

  transforms::Range degrees_;
  transforms::RandomRotationOptions options_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform RandomRotation(Range degrees, const RandomRotationOptions& options) {
  return image::MakeTransform<image::RandomRotationStep>(degrees, options);
}

}  // namespace seekless::transforms
