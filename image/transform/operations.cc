#include "image/transform/operations.h"

#include <cmath>
#include <numbers>

#include "image/transform/kernels/color.h"
#include "image/transform/kernels/filter.h"
#include "image/transform/kernels/levels.h"

namespace seekless::image {
namespace {

Affine RotationAboutCentre(Size size, double degrees) {
  // Rounding makes quarter turns exact.
  const double radians = degrees * std::numbers::pi / 180;
  const double cos = std::round(std::cos(radians) * 1e15) / 1e15;
  const double sin = std::round(std::sin(radians) * 1e15) / 1e15;
  const double x = size.width / 2.0;
  const double y = size.height / 2.0;
  return {cos, -sin, sin * y - cos * x + x, sin, cos, -sin * x - cos * y + y};
}

// torch.linspace in float32, which counts from the nearer end. Its rounding decides whole pixels and thresholds.
double Linspace(float start, float end, int steps, int index) {
  const float step = (end - start) / static_cast<float>(steps - 1);
  return index < steps / 2 ? std::fmaf(step, index, start) : std::fmaf(-step, steps - 1 - index, end);
}

}  // namespace

void AdjustContrast(Canvas& canvas, double factor) {
  int64_t sum = 0;
  canvas.ForEachPart([&sum](const Planes& part) { sum += SumOfLuma(part); });
  const int64_t pixels = PixelsOf(canvas.size());
  const auto mean = static_cast<int>((2 * sum + pixels) / (2 * pixels));
  canvas.Recolor([factor, mean](const Planes& image) { AdjustContrast(image, factor, mean); });
}

void ApplyOperation(Canvas& canvas, Operation operation, double amount, const WarpStyle& style) {
  if (operation == Operation::kIdentity) return;
  const Planes image = canvas.Pixels();
  const auto warp = [&](const Affine& map) {
    Warp(image, map, style, canvas.scratch(), canvas.Replace(image.channels, image.size()));
  };
  switch (operation) {
    case Operation::kIdentity:
      return;
    case Operation::kShearX:
      return warp({.xy = amount});
    case Operation::kShearY:
      return warp({.yx = amount});
    case Operation::kTranslateX:
      return warp({.x0 = amount});
    case Operation::kTranslateY:
      return warp({.y0 = amount});
    case Operation::kRotate:
      return warp(RotationAboutCentre(image.size(), amount));
    case Operation::kBrightness:
      return AdjustBrightness(image, amount);
    case Operation::kColor:
      return AdjustSaturation(image, amount);
    case Operation::kContrast:
      return AdjustContrast(canvas, amount);
    case Operation::kSharpness:
      return AdjustSharpness(image, amount, canvas.Replace(image.channels, image.size()));
    case Operation::kPosterize:
      return Posterize(image, static_cast<int>(amount));
    case Operation::kSolarize:
      return Solarize(image, amount);
    case Operation::kSolarizeAdd:
      return SolarizeAdd(image, static_cast<int>(amount));
    case Operation::kAutoContrast:
      return AutoContrast(image);
    case Operation::kEqualize:
      return Equalize(image);
    case Operation::kInvert:
      return Solarize(image, 0);
  }
}

double MagnitudeScale::DrawAmount(Operation operation, int bin, Size image, Draws& draws) const {
  const auto up_to = [&](double most) { return draws.Sign() * Linspace(0, most, bins, bin); };
  switch (operation) {
    case Operation::kShearX:
    case Operation::kShearY:
      return up_to(shear);
    case Operation::kTranslateX:
      return std::trunc(up_to(translate_pixels + translate_share * image.width));
    case Operation::kTranslateY:
      return std::trunc(up_to(translate_pixels + translate_share * image.height));
    case Operation::kRotate:
      return up_to(degrees);
    case Operation::kBrightness:
    case Operation::kColor:
    case Operation::kContrast:
    case Operation::kSharpness:
      return 1 + up_to(enhancement);
    case Operation::kPosterize:
      return 8 - std::nearbyint(static_cast<float>(bin) / (static_cast<float>(bins - 1) / dropped_bits));
    case Operation::kSolarize:
      return Linspace(255, 0, bins, bin);
    default:
      return 0;
  }
}

}  // namespace seekless::image
