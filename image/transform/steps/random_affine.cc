#include <cmath>
#include <numbers>

#include "image/transform/kernels/warp.h"
#include "image/transform/step.h"

namespace seekless::image {
namespace {

class RandomAffineStep final : public Step {
 public:
  RandomAffineStep(transforms::Range degrees, const transforms::RandomAffineOptions& options)
      : Step("RandomAffine"), degrees_(degrees), options_(options) {
    CheckRange("degrees", degrees, -kMaxDegrees, kMaxDegrees);
    for (const double share : {options.translate.x, options.translate.y}) CheckBetween("translate", share, 0, 1);
    CheckRange("scale", options.scale, 1 / kMaxScale, kMaxScale);
    for (const auto& shear : {options.shear_x, options.shear_y}) CheckRange("shear", shear, -kMaxDegrees, kMaxDegrees);
    CheckCenter(options.center);
    CheckWarpFilter(options.interpolation);
    CheckFill(options.fill);
  }

  void Check(Signature& image) const override { NeedWarpable(image, options_.fill, options_.mask_fill); }

  void Apply(Canvas& canvas, Draws& draws) const override {
    const Size size = canvas.geometry().size();
    Make(
        WarpMove{WarpMove::Kind::kAffine, {DrawMap(size, draws)}, size, options_.interpolation, BackgroundOf(options_)},
        canvas);
  }

 private:
  static constexpr double kMaxScale = 1e4;

  // The image is sheared, turned and scaled about the centre, and then shifted. The map undoes that.
  Affine DrawMap(Size input, Draws& draws) const {
    const auto radians = [&](transforms::Range range) { return draws.UniformFloat(range) * (std::numbers::pi / 180); };
    const auto pixels = [&](double most) { return std::nearbyint(draws.UniformFloat({-most, most})); };
    const double angle = radians(degrees_);
    const Point shift = {pixels(options_.translate.x * input.width), pixels(options_.translate.y * input.height)};
    const double scale = draws.UniformFloat(options_.scale);
    const double slant = std::tan(radians(options_.shear_x));
    const double shear_y = radians(options_.shear_y);

    // Shearing and turning keep areas, so the inverse of their matrix only swaps and negates its terms.
    const double cos = std::cos(angle - shear_y);
    const double sin = std::sin(angle - shear_y);
    const double stretch = std::cos(shear_y);
    Affine map = {.xx = (std::cos(angle) - sin * slant / stretch) / scale,
                  .xy = (cos * slant / stretch + std::sin(angle)) / scale,
                  .yx = -sin / stretch / scale,
                  .yy = cos / stretch / scale};
    const Point center = options_.center.value_or(Point{input.width / 2.0, input.height / 2.0});
    const Point origin = map({-center.x - shift.x, -center.y - shift.y});
    map.x0 = origin.x + center.x;
    map.y0 = origin.y + center.y;
    return map;
  }

  transforms::Range degrees_;
  transforms::RandomAffineOptions options_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform RandomAffine(Range degrees, const RandomAffineOptions& options) {
  return image::MakeTransform<image::RandomAffineStep>(degrees, options);
}

}  // namespace seekless::transforms
