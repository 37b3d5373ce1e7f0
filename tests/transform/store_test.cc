// A large float32 image is stored in another way than a small one, if its memory is aligned.
#include <hwy/aligned_allocator.h>

#include <algorithm>

#include "image/transform/kernels/store.h"
#include "tests/support/pixels.h"
#include "tests/support/simd_targets.h"

namespace seekless::testing {
namespace {

class StoreTest : public SimdTargetTest {};
SEEKLESS_ON_EACH_SIMD_TARGET(StoreTest);

TEST_P(StoreTest, LargeFloatImagesHaveTheValuesOfToTensorAndNormalize) {
  constexpr float kUntouched = 1e9;
  image::ValueMap values;
  values.scale = image::ValueMap::Scale::kDivide;
  values.mean = {0.485F, 0.456F, 0.406F};
  values.std = {0.229F, 0.224F, 0.225F};
  internal::Random random({1});
  image::PlaneBuffer buffer;
  for (const Size size : {Size{128, 128}, Size{131, 129}}) {
    const image::Planes levels = buffer.Reset(3, size);
    PaintRandomPicture(random, levels);
    const size_t pixels = image::PixelsOf(size);
    for (const bool channels_last : {false, true}) {
      for (const size_t misalignment : {0, 1}) {
        const auto memory = hwy::AllocateAligned<float>(3 * pixels + 2);
        float* const out = memory.get() + misalignment;
        std::fill_n(out, 3 * pixels + 1, kUntouched);
        image::StoreLevels({levels.data, levels.plane_stride, 3, pixels}, values,
                           {{reinterpret_cast<std::byte*>(out), DataType::kFloat32, channels_last}, pixels, 0});
        for (size_t i = 0; i < 3 * pixels; ++i) {
          const size_t c = i / pixels;
          const float expected = (static_cast<float>(levels.data[i]) / 255 - values.mean[c]) / values.std[c];
          ASSERT_EQ(out[channels_last ? 3 * (i % pixels) + c : i], expected) << i;
        }
        EXPECT_EQ(out[3 * pixels], kUntouched);
      }
    }
  }
}

}  // namespace
}  // namespace seekless::testing
