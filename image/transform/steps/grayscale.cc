#include <fmt/core.h>

#include "image/transform/kernels/color.h"
#include "image/transform/step.h"

namespace seekless::image {
namespace {

class GrayscaleStep final : public Step {
 public:
  explicit GrayscaleStep(int channels) : Step("Grayscale"), channels_(channels) {
    if (channels != 1 && channels != 3) Refuse(fmt::format("num_output_channels must be 1 or 3, not {}", channels));
  }

  void Check(Signature& image) const override {
    NeedLevels(image);
    image.channels = channels_;
  }

  void Apply(Canvas& canvas, Draws& /*draws*/) const override {
    if (channels_ == canvas.channels()) return canvas.Recolor([](const Planes& image) { ConvertToGray(image, image); });
    const Planes in = canvas.Pixels();
    ConvertToGray(in, canvas.Replace(channels_, in.size()));
  }

 private:
  int channels_;
};

}  // namespace
}  // namespace seekless::image

namespace seekless::transforms {

Transform Grayscale(int num_output_channels) { return image::MakeTransform<image::GrayscaleStep>(num_output_channels); }

}  // namespace seekless::transforms
