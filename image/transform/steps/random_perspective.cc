#include <array>
#include <optional>

#include "image/transform/kernels/perspective.h"
#include "image/transform/step.h"

namespace seekless::image {
namespace {

class RandomPerspectiveStep final : public Step {
 public:
  explicit RandomPerspectiveStep(const transforms::RandomPerspectiveOptions& options)
      : Step("RandomPerspective"), options_(options) {
    CheckBetween("distortion_scale", options.distortion_scale, 0, 1);
    CheckProbability(options.p);
    CheckWarpFilter(options.interpolation);
    CheckFill(options.fill);
  }

  void Check(Signature& image) const override { NeedWarpable(image, options_.fill, options_.mask_fill); }

  void Apply(Canvas& canvas, Draws& draws) const override {
    if (!draws.Chance(options_.p)) return;
    const Size size = canvas.geometry().size();
    const std::optional<Perspective> map = DrawMap(size, draws);
    if (map)
      Make(WarpMove{WarpMove::Kind::kPerspective, *map, size, options_.interpolation, BackgroundOf(options_)}, canvas);
  }

 private:
  // Each corner moves inwards by whole pixels.
  std::optional<Perspective> DrawMap(Size input, Draws& draws) const {
    const auto inwards = [&](double position, int side) {
      const int half = side / 2;
      const int pixels = draws.Below(static_cast<size_t>(options_.distortion_scale * half) + 1);
      return position == 0 ? pixels : position - pixels;
    };
    const double right = input.width - 1;
    const double bottom = input.height - 1;
    const std::array<Point, 4> corners = {{{0, 0}, {right, 0}, {right, bottom}, {0, bottom}}};
    std::array<Point, 4> moved = corners;
    for (Point& corner : moved) corner = {inwards(corner.x, input.width), inwards(corner.y, input.height)};
    return PerspectiveBetween(moved, corners);
  }

  transforms::RandomPerspectiveOptions options_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform RandomPerspective(const RandomPerspectiveOptions& options) {
  return image::MakeTransform<image::RandomPerspectiveStep>(options);
}

}  // namespace seekless::transforms
