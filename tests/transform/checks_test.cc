// What a pipeline knows, and refuses, before it sees an image.
#include <array>
#include <cmath>
#include <string>

#include "seekless/error.h"
#include "tests/transform/fixtures.h"

namespace seekless::testing {
namespace {

using image::Pipeline;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

auto IsRefused(const std::string& words) { return ThrowsMessage<UsageError>(HasSubstr(words)); }

auto Building(const Steps& steps, const image::OutputFormat& format = {}) {
  return [steps, format] { const Pipeline pipeline(steps, format); };
}

TEST(TransformChecks, WrongArgumentsAreNamed) {
  EXPECT_THAT([] { T::RandomResizedCrop({0, 8}); }, IsRefused("RandomResizedCrop: size"));
  EXPECT_THAT([] { T::RandomResizedCrop({8, 8}, {.scale = {1, 0.5}}); }, IsRefused("scale must be (min, max)"));
  EXPECT_THAT([] { T::RandomHorizontalFlip(NAN); }, IsRefused("p must be"));
  EXPECT_THAT([] { T::Resize(std::nullopt); }, IsRefused("size or max_size"));
  EXPECT_THAT([] { T::Normalize({}, {1}); }, IsRefused("mean and std must have values"));
  EXPECT_THAT([] { T::Pad({}, {.fill = {}}); }, IsRefused("fill has no values"));
  EXPECT_THAT([] { T::RandomChoice({T::ToTensor()}, {1, 2}); }, IsRefused("2 weights for 1"));
  EXPECT_THAT([] { T::TimmRandAugment(""); }, IsRefused("write 'rand'"));
}

TEST(TransformChecks, TheFormatMustAgreeWithTheSteps) {
  EXPECT_THAT(Building({}, {.dtype = DataType::kFloat16}), IsRefused("add ToTensor"));
  EXPECT_THAT(Building({T::ToTensor()}, {.dtype = DataType::kUint8}), IsRefused("ends in floats"));
  EXPECT_EQ(Pipeline({}, {.dtype = DataType::kUint8}).dtype(), DataType::kUint8);
  EXPECT_EQ(Pipeline({T::ToTensor()}, {.dtype = DataType::kBfloat16}).dtype(), DataType::kBfloat16);
}

TEST(TransformChecks, ShapesFollowTheSteps) {
  EXPECT_THAT(Pipeline({}, {}).Shapes({30, 20}), ElementsAre(Shape{3, 20, 30}));
  EXPECT_THAT(Pipeline({T::Resize(256)}, {}).Shapes({500, 375}), ElementsAre(Shape{3, 256, 341}));
  const Pipeline views({T::Resize(64), T::Views({T::CenterCrop({9, 7}), T::Grayscale()}), T::Pad({1, 0, 0, 0})}, {});
  EXPECT_TRUE(views.has_views());
  EXPECT_THAT(views.Shapes({10, 20}), ElementsAre(Shape{3, 7, 10}, Shape{1, 128, 65}));
}

TEST(TransformChecks, KnowsWhenTheSourceSizeMatters) {
  const auto depends = [](const Steps& steps) { return Pipeline(steps, {}).depends_on_source_size(); };
  EXPECT_TRUE(depends({}));
  EXPECT_TRUE(depends({T::Resize(8)}));
  EXPECT_TRUE(depends({T::RandomCrop({8, 8})}));
  EXPECT_TRUE(depends({T::GaussianBlur({5, 5}), T::CenterCrop({8, 8})}));
  EXPECT_TRUE(depends({T::RandomApply({T::CenterCrop({8, 8})})}));
  EXPECT_FALSE(depends({T::Resize(8), T::CenterCrop({8, 8})}));
  EXPECT_FALSE(depends({EveryLevelStep({8, 8}), EveryValueStep()}));
}

TEST(TransformChecks, ASoundImageThatAStepRefusesIsNoDamage) {
  const NoiseImage source({30000, 1});
  std::array<std::byte, 3 * 8 * 8> output;
  const Pipeline::Placer place = [&](size_t, const Shape&) { return output.data(); };
  Pipeline::Workspace workspace;
  const Transform crop = T::CenterCrop({8, 8});
  for (const Steps& steps : {Steps{T::RandomCrop({8, 8})}, Steps{T::GaussianBlur({15, 15}), crop},
                             Steps{T::Resize(256), T::GaussianBlur({3, 3}), crop}, Steps{T::Resize(32768), crop}}) {
    EXPECT_THROW(Pipeline(steps, {}).Run(source.encoded(), {}, place, workspace), UsageError);
  }
  image::EncodedImage forged = source.encoded();
  forged.size = {30000, 30000};
  EXPECT_THROW(Pipeline({T::GaussianBlur({3, 3}), crop}, {}).Run(forged, {}, place, workspace), CorruptDataError);
}

TEST(TransformChecks, DefersOnlyWhatANormalizationCanExpress) {
  const image::OutputFormat defer = {.dtype = DataType::kFloat16, .defer_normalization = true};
  const Steps steps = {T::ToTensor(), T::Normalize({0.5}, {1, 2, 4}), T::RandomHorizontalFlip(1)};
  const Pipeline deferring(steps, defer);
  EXPECT_EQ(deferring.dtype(), DataType::kUint8);
  ASSERT_EQ(deferring.deferred().size(), 1u);
  EXPECT_THAT(deferring.deferred()[0].mean, ElementsAre(0.5, 0.5, 0.5));
  EXPECT_THAT(deferring.deferred()[0].std, ElementsAre(1, 2, 4));
  EXPECT_EQ(deferring.deferred()[0].dtype, DataType::kFloat16);
  const NoiseImage source({9, 5});
  EXPECT_EQ(RunSteps(steps, source, {}, defer), RunSteps({T::RandomHorizontalFlip(1)}, source));

  for (const Transform& ending : {EveryValueStep(), T::ToDtype(DataType::kFloat32)}) {
    const Pipeline whole({ending}, defer);
    EXPECT_EQ(whole.dtype(), DataType::kFloat16);
    EXPECT_TRUE(whole.deferred().empty());
  }
}

}  // namespace
}  // namespace seekless::testing
