// Runs transforms on generated images, without a pack.
#pragma once

#include <gmock/gmock.h>

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "image/codecs/codecs.h"
#include "image/pipeline.h"
#include "seekless/internal/random.h"
#include "seekless/transforms.h"
#include "tests/support/encode_png.h"

namespace seekless::testing {

namespace T = seekless::transforms;

using Steps = std::vector<Transform>;
using Bytes = std::vector<uint8_t>;

// An encoded image of noise.
class NoiseImage {
 public:
  explicit NoiseImage(Size size, Codec codec = Codec::kJpeg) {
    image::PlaneBuffer buffer;
    const image::Planes planes = buffer.Reset(3, size);
    internal::Random random({static_cast<uint64_t>(size.width), static_cast<uint64_t>(size.height)});
    std::generate_n(planes.data, 3 * planes.plane_stride, [&] { return random.Below(256); });
    file_ = codec == Codec::kJpeg ? image::EncodeJpeg(planes, 90) : testing::EncodePng(planes);
    encoded_ = image::Decoder().Inspect(file_, entry_points_);
  }
  NoiseImage(const NoiseImage&) = delete;

  const image::EncodedImage& encoded() const { return encoded_; }

 private:
  Bytes file_;
  Bytes entry_points_;
  image::EncodedImage encoded_;
};

// The bytes of each view. Fails the test if any byte around them is written.
inline std::vector<Bytes> RunViews(const image::Pipeline& pipeline, const NoiseImage& source,
                                   const image::SampleKey& key, image::Pipeline::Workspace& workspace) {
  constexpr int kFence = 128;
  constexpr uint8_t kUntouched = 0xa5;
  const std::vector<Shape> shapes = pipeline.Shapes(source.encoded().size);
  std::vector<Bytes> views(shapes.size());
  std::vector<std::byte*> outputs(shapes.size());
  for (size_t i = 0; i < shapes.size(); ++i) {
    views[i].assign(shapes[i].elements() * ElementBytes(pipeline.dtype()) + 2 * kFence, kUntouched);
    outputs[i] = reinterpret_cast<std::byte*>(views[i].data() + kFence);
  }
  const auto place = [&](size_t view, const Shape& shape) {
    if (shape != shapes.at(view)) throw std::logic_error("Run gives another shape than Shapes");
    return outputs[view];
  };
  pipeline.Run(source.encoded(), key, place, workspace);
  for (Bytes& view : views) {
    EXPECT_EQ(std::count(view.begin(), view.begin() + kFence, kUntouched), kFence);
    EXPECT_EQ(std::count(view.end() - kFence, view.end(), kUntouched), kFence);
    view = Bytes(view.begin() + kFence, view.end() - kFence);
  }
  return views;
}

inline Bytes RunSteps(const Steps& steps, const NoiseImage& source, const image::SampleKey& key = {},
                      const image::OutputFormat& format = {}) {
  image::Pipeline::Workspace workspace;
  return RunViews(image::Pipeline(steps, format), source, key, workspace).front();
}

// Every step that works on levels, with every filter and padding mode. It gives `size` for any source.
inline Transform EveryLevelStep(Size size) {
  constexpr T::Range kFactors = {0.2, 1.8};
  const Size larger = {size.width + 3, size.height + 2};
  return T::Compose({
      T::RandomChoice({T::RandomResizedCrop(larger), T::Resize(size), T::CenterCrop(larger),
                       T::Pad({1, 20, 3, 0}, {.padding_mode = T::PaddingMode::kReflect})}),
      T::RandomHorizontalFlip(),
      T::RandomChoice({T::RandomCrop(size, {.padding = {2, 2, 2, 2}, .pad_if_needed = true, .fill = {1, 2, 3}}),
                       T::RandomCrop(size, {.pad_if_needed = true, .padding_mode = T::PaddingMode::kEdge}),
                       T::RandomCrop(size, {.pad_if_needed = true, .padding_mode = T::PaddingMode::kSymmetric})}),
      T::RandomVerticalFlip(),
      T::RandomApply({T::ColorJitter({kFactors, kFactors, kFactors, {{-0.5, 0.5}}})}),
      T::RandomApply({T::GaussianBlur({2 * size.width - 1, 2 * size.height - 1}, {0.1, 4})}),
      T::RandomChoice({T::RandAugment(), T::TrivialAugmentWide({.interpolation = Interpolation::kBilinear}),
                       T::AutoAugment(), T::TimmRandAugment("rand-m9-n3-p1-mstd0.5-inc1")}),
      T::RandomApply({T::RandomRotation({-180, 180}, {.interpolation = Interpolation::kBicubic, .expand = true}),
                      T::Resize(size, {Interpolation::kLanczos})},
                     0.2),
      T::RandomApply(
          {T::RandomOrder({T::RandomAffine({-9, 9}, {.translate = {0.3, 0.3},
                                                     .scale = {0.01, 3},
                                                     .shear_x = {-90, 90},
                                                     .interpolation = Interpolation::kBilinear}),
                           T::RandomAffine({0, 0}, {.scale = {0.5, 2}}), T::RandomPerspective({.distortion_scale = 1}),
                           T::RandomAdjustSharpness(2), T::RandomAutocontrast(), T::RandomEqualize(), T::RandomInvert(),
                           T::RandomPosterize(4)})},
          0.3),
      T::RandomGrayscale(),
      T::RandomSolarize(128, 0.2),
      T::RandomErasing({.value = {9}}),
  });
}

// Every step that works on floats.
inline Transform EveryValueStep() {
  return T::Compose({T::ToTensor(), T::RandomErasing({.value = {0.5, 1e-6, 1e6}}),
                     T::Normalize({0.4, 0.5, 0.6}, {0.25}), T::RandomErasing({.value = {}})});
}

}  // namespace seekless::testing
