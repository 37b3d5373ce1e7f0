// The Python tests compare targets with torchvision. These reach the ends of buffers, and what only C++ has.
#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>
#include <thread>

#include "format/fields.h"
#include "image/codecs/tiles.h"
#include "tests/reader/fixture.h"
#include "tests/support/encode_png.h"

namespace seekless::testing {
namespace {

namespace T = seekless::transforms;

// In one plane or three. Every index lies between 1 and 251.
image::Planes Numbered(uint32_t id, int planes, Size size, image::PlaneBuffer& buffer) {
  const image::Planes picture = buffer.Reset(planes, size);
  for (ptrdiff_t i = 0; i < planes * picture.plane_stride; ++i)
    picture.data[i] = 1 + (id + i % picture.plane_stride) % 251;
  return picture;
}

class ReaderTargets : public ReaderFixture {
 protected:
  ReaderTargets() {
    layout_.shard_records = {9, 8};
    layout_.fields = {format::MakeField("mask", FieldKind::kMask), format::MakeField("twin", FieldKind::kImage),
                      format::MakeField("boxes", FieldKind::kBoxes), format::MakeField("text", FieldKind::kText)};
    layout_.value = [this](uint32_t id, const Field& field, Size size) { return StoredValue(id, field, size); };
  }

  std::vector<uint8_t> StoredValue(uint32_t id, const Field& field, Size size) const {
    image::PlaneBuffer buffer;
    if (field.kind == FieldKind::kMask) {
      std::vector<uint8_t> tiles = image::EncodeTiles(Numbered(id, 1, size, buffer));
      if (id == broken_mask_) tiles.resize(tiles.size() / 2);
      return tiles;
    }
    if (field.kind == FieldKind::kImage) {
      if (id == doubled_twin_) size = {2 * size.width, 2 * size.height};
      const std::vector<uint8_t> file = EncodePng(Numbered(id, 3, size, buffer));
      format::Record record{.codec = Codec::kPng, .size = size};
      std::vector<uint8_t> scratch;
      record.SetFile(file, scratch);
      return format::EncodeSecondImage(record);
    }
    if (field.kind == FieldKind::kBoxes) return format::EncodeBoxes(std::vector<LabelledBox>{{-3, 2, 20, 22, id}});
    return std::vector<uint8_t>(id, 'x');
  }

  uint32_t broken_mask_ = UINT32_MAX;
  uint32_t doubled_twin_ = UINT32_MAX;
};

std::vector<Batch> AllBatches(Reader& reader) {
  std::vector<Batch> batches;
  reader.Start();
  while (std::optional<Batch> batch = reader.Next()) batches.push_back(std::move(*batch));
  return batches;
}

// These moves copy pixels, so a mask and a second image of the same numbers must stay equal.
TEST_F(ReaderTargets, AMaskGetsThePixelsOfAnImage) {
  const auto crop = [](int side, T::PaddingMode mode) {
    return T::RandomCrop({side, side + 1},
                         {.padding = {1, 9, 70, 0}, .pad_if_needed = true, .fill = {253}, .padding_mode = mode});
  };
  const Transform any =
      T::RandomChoice({crop(1, T::PaddingMode::kConstant), crop(90, T::PaddingMode::kConstant),
                       crop(50, T::PaddingMode::kReflect), crop(70, T::PaddingMode::kSymmetric),
                       T::RandomHorizontalFlip(), T::RandomVerticalFlip(), T::RandomZoomOut({.side_range = {1, 2}}),
                       T::RandomAffine({180, 180}, {.translate = {0.4, 0.4}, .fill = {254}})});
  Reader reader(MakePack(), {.batch_size = 5,
                             .transform = {any, any, T::Views({any, T::Compose({any, any})})},
                             .threads = 3,
                             .targets = {"mask", "twin"},
                             .stack = false});
  for (int epoch = 0; epoch < 10; ++epoch) {
    for (const Batch& batch : AllBatches(reader)) {
      ASSERT_EQ(batch.views().size(), 2 * batch.size());
      for (size_t i = 0; i < batch.views().size(); ++i) {
        const Values& mask = batch.targets()[0].masks[i];
        const Images& twin = batch.targets()[1].images[i];
        ASSERT_EQ(twin.shape, batch.views()[i].shape);
        ASSERT_THAT(mask.shape, ::testing::ElementsAre(1, twin.shape.height, twin.shape.width));
        ASSERT_TRUE(std::equal(mask.data.get(), mask.data.get() + mask.bytes, twin.data.get()));
      }
    }
  }
}

TEST_F(ReaderTargets, AFieldThatIsNotNamedIsNotDecoded) {
  broken_mask_ = 4;
  const Pack pack = MakePack();
  const auto read = [&](const std::string& target, OnDamage on_damage) {
    Reader reader(pack, {.batch_size = 4,
                         .transform = {T::Resize(Size{30, 30})},
                         .on_damage = on_damage,
                         .on_warning = [](const std::string&) {},
                         .targets = {target, "boxes", "path"}});
    for (const Batch& batch : AllBatches(reader)) {
      for (size_t i = 0; i < batch.size(); ++i) {
        EXPECT_EQ(batch.targets()[1].boxes[i].at(0).label, batch.ids()[i]);
        EXPECT_EQ(batch.targets()[2].texts[i], layout_.Path(batch.ids()[i]));
      }
    }
    return reader.Stats().replaced;
  };
  EXPECT_EQ(read("text", OnDamage::kRaise), 0U);
  EXPECT_THROW(read("mask", OnDamage::kRaise), CorruptDataError);
  EXPECT_EQ(read("mask", OnDamage::kReplace), 1U);
  EXPECT_THROW(read("label", OnDamage::kRaise), UsageError);
}

TEST_F(ReaderTargets, SecondImagesOfDifferentRatiosCannotBeStacked) {
  doubled_twin_ = 3;
  ReaderOptions options = {.batch_size = 4, .transform = {T::CenterCrop({8, 8})}, .targets = {"twin"}};
  const Pack pack = MakePack();
  Reader stacked(pack, options);
  EXPECT_THAT([&] { AllBatches(stacked); }, ::testing::ThrowsMessage<UsageError>(
                                                ::testing::HasSubstr("16 x 16 pixels, but another sample's at 8 x 8")));
  options.stack = false;
  Reader unstacked(pack, options);
  for (const Batch& batch : AllBatches(unstacked)) {
    for (size_t i = 0; i < batch.size(); ++i)
      EXPECT_EQ(batch.targets()[0].images[i].shape.width, batch.ids()[i] == 3 ? 16 : 8);
  }
}

class NotingAllocator final : public BatchAllocator {
 public:
  std::shared_ptr<std::byte> Allocate(size_t bytes) override {
    EXPECT_EQ(std::this_thread::get_id(), thread_);
    given.emplace_back(static_cast<std::byte*>(std::aligned_alloc(64, bytes / 64 * 64 + 64)), std::free);
    return given.back();
  }

  std::vector<std::shared_ptr<std::byte>> given;

 private:
  std::thread::id thread_ = std::this_thread::get_id();
};

TEST_F(ReaderTargets, MasksAndSecondImagesLiveInTheAllocatorsMemory) {
  const Pack pack = MakePack();
  for (const bool stack : {true, false}) {
    const auto allocator = std::make_shared<NotingAllocator>();
    Reader reader(pack, {.batch_size = 4,
                         .transform = {T::RandomPerspective(), T::RandomResizedCrop({9, 7}), T::MasksToInt64()},
                         .allocator = allocator,
                         .targets = {"mask", "twin"},
                         .stack = stack});
    for (const Batch& batch : AllBatches(reader)) {
      for (const Values& masks : batch.targets()[0].masks) {
        EXPECT_THAT(allocator->given, ::testing::Contains(masks.data));
        for (const int64_t index : masks.As<int64_t>()) EXPECT_TRUE(index >= 0 && index <= 251) << index;
      }
      for (const Images& twin : batch.targets()[1].images)
        EXPECT_THAT(allocator->given, ::testing::Contains(twin.data));
    }
  }
}

}  // namespace
}  // namespace seekless::testing
