#include <algorithm>
#include <cfloat>
#include <cmath>
#include <optional>

#include "image/transform/step.h"

namespace seekless::image {
namespace {

class RandomErasingStep final : public Step {
 public:
  explicit RandomErasingStep(const transforms::RandomErasingOptions& options)
      : Step("RandomErasing"), options_(options) {
    CheckProbability(options.p);
    CheckRange("scale", options.scale, 0, 1);
    CheckPositiveRange("ratio", options.ratio);
    if (!noise()) CheckCount("value", options.value.size(), 3);
    for (const double value : options.value) CheckBetween("value", value, -FLT_MAX, FLT_MAX);
  }

  void Check(Signature& image) const override {
    NeedPhotograph(image);
    if (!noise()) CheckCount("value", options_.value.size(), image.channels);
    if (image.values.is_float()) {
      image.patched = true;
      return;
    }
    if (noise()) Refuse("random values are standard normal, so put it after ToTensor or ToDtype");
    for (const double value : options_.value) CheckBetween("value, before ToTensor or ToDtype,", value, 0, 255);
  }

  void Apply(Canvas& canvas, Draws& draws) const override {
    if (!draws.Chance(options_.p)) return;
    const std::optional<Box> drawn = DrawBox(canvas.geometry().size(), draws);
    if (!drawn) return;
    const Box box = Zoomed(*drawn, canvas.zoom());
    const std::array<float, 3> value = PerChannel<float>(options_.value);
    if (canvas.values().is_float()) {
      canvas.patches().push_back({box, value, noise() ? std::optional(draws.Bits()) : std::nullopt});
      return;
    }
    const Planes patch = canvas.Pixels().Crop(box);
    for (int c = 0; c < patch.channels; ++c) {
      for (int y = 0; y < patch.height; ++y) std::fill_n(patch.Row(c, y), patch.width, static_cast<uint8_t>(value[c]));
    }
  }

 private:
  static constexpr int kAttempts = 10;

  bool noise() const { return options_.value.empty(); }

  std::optional<Box> DrawBox(Size input, Draws& draws) const {
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      const double area = draws.Uniform(options_.scale) * input.width * input.height;
      const double ratio = draws.LogUniform(options_.ratio);  // height over width
      const Size size = {RoundToEven(std::sqrt(area / ratio)), RoundToEven(std::sqrt(area * ratio))};
      if (size.width < input.width && size.height < input.height) return draws.Place(size, input);
    }
    return std::nullopt;
  }

  transforms::RandomErasingOptions options_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform RandomErasing(const RandomErasingOptions& options) {
  return image::MakeTransform<image::RandomErasingStep>(options);
}

}  // namespace seekless::transforms
