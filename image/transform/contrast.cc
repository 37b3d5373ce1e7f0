#include "image/transform/contrast.h"

#include "image/transform/kernels/color.h"

namespace seekless::image {

void AdjustContrast(Canvas& canvas, double factor) {
  int64_t sum = 0;
  canvas.ForEachPart([&sum](const Planes& part) { sum += SumOfLuma(part); });
  const int64_t pixels = PixelsOf(canvas.size());
  const auto mean = static_cast<int>((2 * sum + pixels) / (2 * pixels));
  canvas.Recolor([factor, mean](const Planes& image) { AdjustContrast(image, factor, mean); });
}

}  // namespace seekless::image
