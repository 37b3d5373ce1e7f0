// The operations that RandAugment and its relatives choose among.
#pragma once

#include <array>

#include "image/transform/canvas.h"
#include "image/transform/draws.h"
#include "image/transform/kernels/warp.h"

namespace seekless::image {

// Each with what its amount means.
enum class Operation {
  kIdentity,
  kShearX,  // pixels for each pixel from the top left corner
  kShearY,
  kTranslateX,  // pixels
  kTranslateY,
  kRotate,      // degrees anticlockwise
  kBrightness,  // a factor
  kColor,
  kContrast,
  kSharpness,
  kPosterize,    // bits to keep
  kSolarize,     // the threshold
  kSolarizeAdd,  // levels to add
  kAutoContrast,
  kEqualize,
  kInvert,
};

void ApplyOperation(Canvas& canvas, Operation operation, double amount, const WarpStyle& style);

// torchvision's policies cut the strengths of each operation into bins, from none up to these.
struct MagnitudeScale {
  int bins = 31;
  double shear = 0.3;
  double translate_pixels = 0;
  double translate_share = 150.0 / 331;  // of the image's side
  double degrees = 30;
  double enhancement = 0.9;
  int dropped_bits = 4;

  // The amount for a bin, with a random sign where the operation has one.
  double DrawAmount(Operation operation, int bin, Size image, Draws& draws) const;
};

inline constexpr int kMaxMagnitudeBins = 10000;
inline constexpr int kMaxOperationsInARow = 100;

// The choice of RandAugment and TrivialAugmentWide.
inline constexpr std::array kRandAugmentOperations = {
    Operation::kIdentity,     Operation::kShearX,    Operation::kShearY,     Operation::kTranslateX,
    Operation::kTranslateY,   Operation::kRotate,    Operation::kBrightness, Operation::kColor,
    Operation::kContrast,     Operation::kSharpness, Operation::kPosterize,  Operation::kSolarize,
    Operation::kAutoContrast, Operation::kEqualize};

// Blends the image with its mean luma, as Pillow does. ColorJitter uses it too.
void AdjustContrast(Canvas& canvas, double factor);

}  // namespace seekless::image
