#include <algorithm>
#include <optional>
#include <span>

#include "image/transform/boxes.h"
#include "image/transform/step.h"

namespace seekless::image {
namespace {

class RandomIoUCropStep final : public Step {
 public:
  explicit RandomIoUCropStep(const transforms::RandomIoUCropOptions& options)
      : Step("RandomIoUCrop"), options_(options) {
    CheckRange("scale", options.scale, 0, 1);
    CheckRange("aspect_ratio", options.aspect_ratio, 0, INFINITY);
    if (options.sampler_options.empty()) Refuse("give at least one of sampler_options");
    for (const double overlap : options.sampler_options) CheckBetween("sampler_options", overlap, 0, INFINITY);
    CheckBetween("trials", options.trials, 1, kMaxTrials);
  }

  void Check(Signature& image) const override {
    NeedMovable(image);
    if (image.followers.box_fields != 1) Refuse("it crops around boxes, so the target must hold one field of boxes");
    image.sizes.clear();
  }

  void Apply(Canvas& canvas, Draws& draws) const override {
    const std::optional<Box> crop = DrawCrop(canvas.geometry(), canvas.Boxes(), draws);
    if (!crop) return;
    canvas.geometry().Add(ZeroBoxesCenteredOutside{*crop});
    Make(CropMove{*crop}, canvas);
  }

 private:
  static constexpr int kMaxTrials = 1000;
  // Without an option of 1, which means no crop, torchvision may search for ever.
  static constexpr int kMaxRounds = 1000;

  std::optional<Box> DrawCrop(const Geometry& geometry, std::span<const LabelledBox> boxes, Draws& draws) const {
    const Size input = geometry.size();
    for (int round = 0; round < kMaxRounds && !boxes.empty(); ++round) {
      const double least_overlap = options_.sampler_options[draws.Below(options_.sampler_options.size())];
      if (least_overlap >= 1) break;
      for (int trial = 0; trial < options_.trials; ++trial) {
        const int width = static_cast<int>(input.width * static_cast<float>(draws.Uniform(options_.scale)));
        const int height = static_cast<int>(input.height * static_cast<float>(draws.Uniform(options_.scale)));
        if (width == 0 || height == 0) continue;
        const double ratio = 1.0 * width / height;
        if (ratio < options_.aspect_ratio.min || ratio > options_.aspect_ratio.max) continue;
        const int left = draws.Below(input.width - width);
        const int top = draws.Below(input.height - height);
        const Box crop = geometry.OnGrid(Box{left, top, left + width, top + height});
        const auto suits = [&](const LabelledBox& box) {
          return IsCenteredInside(box, crop) && IntersectionOverUnion(box, crop) >= least_overlap;
        };
        if (std::any_of(boxes.begin(), boxes.end(), suits)) return crop;
      }
    }
    return std::nullopt;
  }

  static double IntersectionOverUnion(const LabelledBox& box, const Box& crop) {
    const double width = std::min<double>(box.right, crop.right) - std::max<double>(box.left, crop.left);
    const double height = std::min<double>(box.bottom, crop.bottom) - std::max<double>(box.top, crop.top);
    const double shared = std::max(width, 0.0) * std::max(height, 0.0);
    return shared / (1.0 * (box.right - box.left) * (box.bottom - box.top) + PixelsOf(crop.size()) - shared);
  }

  transforms::RandomIoUCropOptions options_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform RandomIoUCrop(const RandomIoUCropOptions& options) {
  return image::MakeTransform<image::RandomIoUCropStep>(options);
}

}  // namespace seekless::transforms
