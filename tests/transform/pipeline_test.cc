// Properties that hold for any transform. The Python tests compare each step with torchvision.
#include <set>

#include "seekless/internal/deferred_image.h"
#include "tests/support/simd_targets.h"
#include "tests/transform/fixtures.h"

namespace seekless::testing {
namespace {

using image::Pipeline;

Size SizeUpTo(int side, internal::Random& random) {
  return {1 + static_cast<int>(random.Below(side)), 1 + static_cast<int>(random.Below(side))};
}

Transform AnyGeometry(internal::Random& random) {
  const Size size = SizeUpTo(40, random);
  const auto filter = static_cast<Interpolation>(random.Below(4));
  const Steps choices = {T::RandomResizedCrop(size, {.interpolation = filter}), T::Resize(size, {filter}),
                         T::CenterCrop(size), T::RandomCrop(size, {.pad_if_needed = true}), T::RandomHorizontalFlip()};
  return choices[random.Below(choices.size())];
}

TEST(TransformPipeline, FusingGeometryChangesNoPixel) {
  // Padding needs the pixels and draws nothing. A CenterCrop takes it off again.
  const Transform barrier = T::Compose({T::Pad({1, 0, 0, 1}), T::Pad({0, 1, 1, 0})});
  internal::Random random({1});
  for (uint64_t round = 0; round < 300; ++round) {
    const NoiseImage source(SizeUpTo(60, random), round % 4 ? Codec::kJpeg : Codec::kPng);
    Steps fused;
    Steps separate;
    for (int i = 0; i < 4; ++i) {
      fused.push_back(AnyGeometry(random));
      const Shape shape = Pipeline(fused, {}).Shapes(source.encoded().size).front();
      separate.insert(separate.end(), {fused.back(), barrier, T::CenterCrop({shape.width, shape.height})});
    }
    ASSERT_EQ(RunSteps(fused, source, {.id = round}), RunSteps(separate, source, {.id = round})) << round;
  }
}

TEST(TransformPipeline, DecodingOnlyWhatViewsShareChangesNoPixel) {
  const Transform crop =
      T::RandomResizedCrop({16, 12}, {.scale = {0.02, 0.3}, .interpolation = Interpolation::kBicubic});
  const Transform view = T::Compose({crop, T::RandomHorizontalFlip(), T::RandomSolarize(100)});
  const Pipeline partial({T::Views({view, view})}, {});
  const Pipeline whole({T::Views({view, view, T::Compose({})})}, {});
  const NoiseImage source({300, 200});
  Pipeline::Workspace workspace;
  for (uint64_t id = 0; id < 30; ++id) {
    std::vector<Bytes> expected = RunViews(whole, source, {.id = id}, workspace);
    EXPECT_EQ(expected.back(), RunSteps({}, source)) << "a view changed what the views share";
    expected.pop_back();
    EXPECT_EQ(RunViews(partial, source, {.id = id}, workspace), expected);
    EXPECT_NE(expected[0], expected[1]);
  }
}

TEST(TransformPipeline, EveryPartOfTheKeyGivesOtherDraws) {
  const NoiseImage source({90, 70});
  std::set<Bytes> seen;
  for (const image::SampleKey& key : {image::SampleKey{}, {.seed = 1}, {.epoch = 1}, {.id = 1}, {.repeat = 1}}) {
    EXPECT_TRUE(seen.insert(RunSteps({T::RandomResizedCrop({8, 8})}, source, key)).second);
  }
}

void ExpectSameOnEachTarget(const Steps& steps, const NoiseImage& source, uint64_t id,
                            const image::OutputFormat& format, Pipeline::Workspace& reused) {
  const Bytes expected = RunSteps(steps, source, {.id = id}, format);
  for (const int64_t target : SimdTargetTest::Targets()) {
    hwy::SetSupportedTargetsForTest(target);
    EXPECT_EQ(RunViews(Pipeline(steps, format), source, {.id = id}, reused).front(), expected)
        << "id " << id << " on " << hwy::TargetName(target);
  }
  hwy::SetSupportedTargetsForTest(0);
}

// Odd sizes from 1 x 1 up reach the end of every vector loop, and show a kernel that reads what an earlier image left.
TEST(TransformPipeline, PixelsDependOnNeitherTheWorkspaceNorTheInstructionSet) {
  internal::Random random({2});
  Pipeline::Workspace reused;
  for (uint64_t id = 0; id < 300 && !HasFailure(); ++id) {
    const NoiseImage source(SizeUpTo(50, random));
    Steps steps = {EveryLevelStep(SizeUpTo(id % 2 ? 70 : 6, random))};
    const auto dtype = static_cast<DataType>(random.Below(4));
    if (dtype != DataType::kUint8) steps.push_back(EveryValueStep());
    ExpectSameOnEachTarget(steps, source, id, {.channels_last = random.Below(2) == 0, .dtype = dtype}, reused);
  }
}

TEST(TransformPipeline, PillowsOperationsDoNotDependOnTheInstructionSet) {
  namespace pillow = internal::pillow;
  internal::Random random({3});
  Pipeline::Workspace reused;
  for (uint64_t id = 0; id < 100 && !HasFailure(); ++id) {
    const auto radius = [&] { return static_cast<float>(random.Uniform() * (id % 4 == 0 ? 32 : 2.5)); };
    const Steps steps = {
        pillow::Resize(SizeUpTo(70, random), id % 2 == 0 ? Interpolation::kBox : Interpolation::kHamming),
        pillow::Transpose(1 + static_cast<int>(random.Below(8))), pillow::GaussianBlur(radius(), radius())};
    ExpectSameOnEachTarget(steps, NoiseImage(SizeUpTo(90, random)), id, {}, reused);
  }
}

// Far from the origin, the rounding of a position would show if it depended on the width of a vector.
TEST(TransformPipeline, WideWarpsDoNotDependOnTheInstructionSet) {
  const NoiseImage source({1000, 24});
  Pipeline::Workspace reused;
  for (uint64_t id = 0; id < 6 && !HasFailure(); ++id) {
    ExpectSameOnEachTarget({T::TimmRandAugment("rand-m2-mstd1-p1-tweights")}, source, id, {}, reused);
  }
}

}  // namespace
}  // namespace seekless::testing
