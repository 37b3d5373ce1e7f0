// Damaged and hostile JPEGs and tables. The sanitizers watch these tests for accesses out of bounds.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "image/decoder.h"
#include "image/jpeg/libjpeg.h"
#include "image/jpeg/markers.h"
#include "seekless/error.h"
#include "tests/jpeg/samples.h"
#include "tests/support/pixels.h"
#include "tests/support/simd_targets.h"

namespace seekless::testing {
namespace {

using ::testing::HasSubstr;

// Changes a few bytes, more often near the start, or cuts the end off.
std::vector<uint8_t> Mutated(internal::Random& random, std::vector<uint8_t> bytes) {
  if (random.Below(10) == 0) return {bytes.begin(), bytes.begin() + Between(random, 1, std::ssize(bytes))};
  const size_t reach = random.Below(2) == 0 ? bytes.size() : std::min<size_t>(bytes.size(), 640);
  for (int changes = Between(random, 1, 4); changes > 0; --changes) {
    uint8_t& byte = bytes[random.Below(reach)];
    const int values[] = {0, 0xFF, byte ^ 1 << random.Below(8), Between(random, 0, 255)};
    byte = values[random.Below(4)];
  }
  return bytes;
}

class JpegMutationTest : public SimdTargetTest {
 protected:
  internal::Random random_{static_cast<uint64_t>(GetParam())};
  image::Decoder decoder_;
  image::PlaneBuffer reference_;
};
SEEKLESS_ON_EACH_SIMD_TARGET(JpegMutationTest);

TEST_P(JpegMutationTest, TheWalkAloneJudgesAsBothDecodersDo) {
  const auto verdict = [&](std::span<const uint8_t> file, image::Proof proof) {
    try {
      std::vector<uint8_t> table;
      decoder_.Inspect(file, table, proof);
      return "accepted with " + std::string(table.begin(), table.end());
    } catch (const CorruptDataError& error) {
      return std::string(error.what());
    }
  };
  int undecoded = 0;
  for (int i = 0; i < 60; ++i) {
    const std::vector<uint8_t> file = MakeJpeg(random_, RandomRecipe(random_, 60));
    for (int round = 0; round < 30; ++round) {
      const std::vector<uint8_t> changed = Mutated(random_, file);
      const std::string quick = verdict(changed, image::Proof::kWhereInDoubt);
      undecoded += quick.starts_with("accepted") && decoder_.inspected().data == nullptr;
      ASSERT_EQ(quick, verdict(changed, image::Proof::kAlways));
    }
  }
  EXPECT_GT(undecoded, 100);
}

TEST_P(JpegMutationTest, DamageGivesPixelsOrAnErrorAndSparesTheNextImage) {
  int errors = 0;
  for (int i = 0; i < 120; ++i) {
    const JpegRecipe recipe = RandomRecipe(random_, 100);
    SCOPED_TRACE(recipe);
    const std::vector<uint8_t> file = MakeJpeg(random_, recipe);
    const std::vector<uint8_t> table = MakeEntryTable(file, Between(random_, 1, 6));
    const image::Planes whole = image::DecodeJpeg(file, reference_);
    for (int round = 0; round < 15; ++round) {
      const std::vector<uint8_t> bad_file = round % 3 == 0 ? file : Mutated(random_, file);
      const std::vector<uint8_t> bad_table = round % 3 == 1 ? table : Mutated(random_, table);
      const Box box = RandomBox(random_, recipe.size);
      const Pixels pixels(3, box.size());
      try {
        decoder_.Decode({.size = recipe.size, .data = bad_file, .entry_points = bad_table}, box, pixels.planes());
      } catch (const CorruptDataError&) {
        ++errors;
      }
      decoder_.Decode({.size = recipe.size, .data = file, .entry_points = table}, box, pixels.planes());
      ASSERT_TRUE(SamePixels(pixels.planes(), whole.Crop(box)));
    }
  }
  EXPECT_GT(errors, 300);
}

// If the decoders could disagree on a file that the walker accepts, a pack's bytes might depend on the CPU.
TEST_P(JpegMutationTest, WhateverTheWalkerAcceptsDecodesAlike) {
  int accepted = 0;
  std::vector<uint8_t> table;
  for (int i = 0; i < 100; ++i) {
    const JpegRecipe recipe = RandomRecipe(random_, 40);
    const std::vector<uint8_t> good_file = MakeJpeg(random_, recipe);
    for (int round = 0; round < 12; ++round) {
      const std::vector<uint8_t> file = Mutated(random_, good_file);
      if (MakeEntryTable(file, 1).empty()) continue;
      try {
        decoder_.Inspect(file, table);
      } catch (const CorruptDataError&) {
        continue;
      }
      ++accepted;
      ASSERT_FALSE(table.empty()) << recipe;
    }
  }
  EXPECT_GT(accepted, 50);
}

class JpegDamageTest : public ::testing::Test {
 protected:
  // The message of the error, or nothing.
  template <class Work>
  static std::string ErrorOf(const Work& work) {
    try {
      work();
    } catch (const CorruptDataError& error) {
      return error.what();
    }
    return {};
  }

  std::string InspectionError(std::span<const uint8_t> file) {
    return ErrorOf([&] { decoder_.Inspect(file, table_); });
  }

  std::string DecodingError(const image::EncodedImage& image) {
    const Pixels pixels(3, {8, 8});
    return ErrorOf([&] { decoder_.Decode(image, {0, 0, 8, 8}, pixels.planes()); });
  }

  internal::Random random_{1};
  image::Decoder decoder_;
  std::vector<uint8_t> table_;
};

TEST_F(JpegDamageTest, EveryTruncationIsReported) {
  for (const bool progressive : {false, true}) {
    const std::vector<uint8_t> file = MakeJpeg(random_, {.size = {24, 24}, .progressive = progressive});
    for (size_t size = 3; size < file.size(); ++size) {
      ASSERT_THAT(InspectionError(std::span(file).first(size)), HasSubstr("truncated")) << size;
    }
  }
  EXPECT_THAT(InspectionError({}), HasSubstr("empty"));
}

TEST_F(JpegDamageTest, AMarkerInsideTheDataIsReported) {
  std::vector<uint8_t> file = MakeJpeg(random_, {});
  file.insert(file.end() - 100, {0, 0xFF, image::kEndOfImage});
  EXPECT_THAT(InspectionError(file), HasSubstr("premature end"));
}

TEST_F(JpegDamageTest, AWrongRestartMarkerIsReported) {
  std::vector<uint8_t> file = MakeJpeg(random_, {.restart_interval = 2});
  file[FindMarker(file, image::RestartMarker(1)) + 1] = image::RestartMarker(5);
  EXPECT_THAT(InspectionError(file), HasSubstr("RST1"));
}

TEST_F(JpegDamageTest, ABadCodeFarFromTheEndIsReported) {
  std::vector<uint8_t> file = MakeJpeg(random_, {.size = {300, 300}});
  file.insert(file.begin() + std::ssize(file) / 4, {0, 0xFF, 0, 0xFF, 0, 0xFF, 0, 0xFF, 0, 0xFF, 0});
  EXPECT_THAT(InspectionError(file), HasSubstr("bad Huffman code"));
}

TEST_F(JpegDamageTest, AnOddJfifVersionAndTrailingBytesAreHarmless) {
  std::vector<uint8_t> file = MakeJpeg(random_, {});
  file[FindMarker(file, image::kFirstApplicationSegment) + 9] = 7;
  file.insert(file.end(), {1, 2, 0xFF, image::kStartOfImage});
  EXPECT_EQ(InspectionError(file), "");
  EXPECT_FALSE(table_.empty());
}

TEST_F(JpegDamageTest, TooManyPixelsAreRefused) {
  std::vector<uint8_t> file = MakeJpeg(random_, {});
  std::fill_n(&file[FindMarker(file, image::kBaselineFrame) + 5], 4, 0xF0);
  EXPECT_THAT(InspectionError(file), HasSubstr("61680 x 61680, over the limit"));
}

TEST_F(JpegDamageTest, TooManyScansAreRefused) {
  std::vector<uint8_t> file = MakeJpeg(random_, {.size = {8, 8}, .progressive = true});
  const auto first = std::span(file).subspan(FindMarker(file, image::kStartOfScan));
  const std::vector<uint8_t> scan(first.begin(), first.begin() + FindMarker(first, image::kHuffmanTables));
  for (int i = 0; i < 500; ++i) file.insert(file.end() - 2, scan.begin(), scan.end());
  EXPECT_THAT(InspectionError(file), HasSubstr("limit of 500 scans"));
}

TEST_F(JpegDamageTest, CoefficientsThatCouldOverflowGetNoTable) {
  std::vector<uint8_t> file = MakeJpeg(random_, {.quality = 100});
  std::fill_n(&file[FindMarker(file, image::kQuantizationTables) + 5], 64, 255);
  EXPECT_TRUE(MakeEntryTable(file, 1).empty());
  EXPECT_EQ(InspectionError(file), "");
}

TEST_F(JpegDamageTest, ARecordThatContradictsItsImageIsRefused) {
  const std::vector<uint8_t> file = MakeJpeg(random_, {.size = {64, 48}});
  const std::vector<uint8_t> table = MakeEntryTable(file, 1);
  for (const auto entries : {std::span(table), std::span(table).first(0)}) {
    EXPECT_EQ(DecodingError({Codec::kJpeg, {64, 48}, 1, file, entries}), "");
    EXPECT_THAT(DecodingError({Codec::kJpeg, {65, 48}, 1, file, entries}), HasSubstr("its record says 65 x 48"));
    EXPECT_THAT(DecodingError({Codec::kJpeg, {64, 48}, 6, file, entries}), HasSubstr("is 48 x 64"));
    EXPECT_THAT(DecodingError({Codec::kJpeg, {64, 48}, 9, file, entries}), HasSubstr("orientation"));
  }
  EXPECT_THAT(DecodingError({Codec::kJpeg, {64, 48}, 1, file, std::span(table).first(table.size() - 1)}),
              HasSubstr("does not fit"));
}

}  // namespace
}  // namespace seekless::testing
