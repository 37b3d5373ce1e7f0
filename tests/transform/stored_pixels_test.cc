// PixelMode::kStored in the pipeline. tests/python/test_deep_loaders.py compares the steps with torchvision's.
#include <gmock/gmock.h>

#include <numeric>

#include "image/codecs/tiled_bands.h"
#include "seekless/error.h"
#include "tests/transform/fixtures.h"

namespace seekless::testing {
namespace {

// Two bands of 3 x 2 pixels, whose numbers count up from -6.
class StoredPixelsTest : public ::testing::TestWithParam<Codec> {
 protected:
  StoredPixelsTest() {
    const image::BandInfo info = {.type = {2, DataType::kInt16}, .is_rgb = false, .is_deep = true};
    image::PlaneBuffer buffer;
    const image::Bands bands = image::Bands::In(buffer, info.type, {3, 2});
    std::iota(bands.Row<int16_t>(0, 0), bands.Row<int16_t>(2, 0), int16_t{-6});
    file_ = GetParam() == Codec::kTiff ? image::FileOfBands(bands, info, {}) : image::EncodeTiledBands(bands, info);
  }

  template <typename Number>
  std::vector<Number> Result(const Steps& steps, const image::OutputFormat& format) {
    std::vector<Number> out;
    const auto place = [&](size_t, const Shape& shape) {
      out.resize(shape.elements());
      return reinterpret_cast<std::byte*>(out.data());
    };
    image::Pipeline(steps, format).Run({.codec = GetParam(), .size = {3, 2}, .data = file_}, {}, place, workspace_);
    return out;
  }

  Bytes file_;
  image::Pipeline::Workspace workspace_;
};

TEST_P(StoredPixelsTest, ADeepImageNeedsAChoice) {
  EXPECT_THAT([&] { Result<uint8_t>({}, {}); },
              ::testing::ThrowsMessage<UsageError>(::testing::ContainsRegex("2 bands of int16.*kStored.*kRgb")));
  EXPECT_EQ(Result<uint8_t>({}, {.pixels = PixelMode::kRgb}), Bytes(18, 0));
}

TEST_P(StoredPixelsTest, NumbersAreMovedAndNormalised) {
  const Steps steps = {T::RandomHorizontalFlip(1), T::CenterCrop({3, 1}), T::Pad({.left = 1}, {.fill = {-1000, 9}})};
  EXPECT_THAT(Result<int16_t>(steps, {.pixels = PixelMode::kStored}),
              ::testing::ElementsAre(-1000, -4, -5, -6, 9, 2, 1, 0));
  const Steps more = {T::Compose(steps), T::ToDtype(DataType::kFloat32), T::Normalize({0, 1}, {2})};
  EXPECT_THAT(Result<float>(more, {.channels_last = true, .pixels = PixelMode::kStored}),
              ::testing::ElementsAre(-500, 4, -2, 0.5, -2.5, 0, -3, -0.5));
}

TEST_P(StoredPixelsTest, ACutFileIsDamage) {
  file_.resize(file_.size() / 2);
  EXPECT_THROW(Result<int16_t>({}, {.pixels = PixelMode::kStored}), CorruptDataError);
}

INSTANTIATE_TEST_SUITE_P(AsAFileAndAsTiles, StoredPixelsTest, ::testing::Values(Codec::kTiff, Codec::kTiledBands));

}  // namespace
}  // namespace seekless::testing
