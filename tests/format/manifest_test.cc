#include "format/manifest.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "format/fields.h"
#include "format/limits.h"

namespace seekless::format {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

Manifest SmallManifest() {
  Manifest manifest;
  manifest.description = {
      DigestOf(AsBytes("lineage")), 1, 4, {"cat", "\"quoted\"\n", "\xff\xfe"}, {UINT64_MAX, 1 << 20}};
  manifest.shards = {{8192, 2, DigestOf(AsBytes("shard"))}};
  manifest.indexed_holes = 2;
  manifest.index_bytes = 200;
  return manifest;
}

std::string Edited(const std::string& from, const std::string& to, bool reseal) {
  std::string text = EncodeManifest(SmallManifest());
  text.replace(text.find(from), from.size(), to);
  if (reseal) text.replace(17, 32, DigestOf(AsBytes(text).subspan(49)).Hex());
  return text;
}

TEST(Manifest, ComesBackWholeWithAnyBytesInItsNames) {
  EXPECT_EQ(ParseManifest(EncodeManifest(SmallManifest())), SmallManifest());
  EXPECT_EQ(ParseDescription(EncodeDescription(SmallManifest().description)), SmallManifest().description);
}

TEST(Manifest, RefusesAWrongCountOfHoles) {
  Manifest manifest = SmallManifest();
  manifest.indexed_holes = 1;
  EXPECT_THROW(ParseManifest(EncodeManifest(manifest)), CorruptDataError);
}

TEST(Manifest, IgnoresUnknownMembers) {
  EXPECT_EQ(ParseManifest(Edited("\"samples\"", "\"later\": {\"a\": [1]}, \"samples\"", true)), SmallManifest());
}

TEST(Manifest, RefusesALaterVersionOrFeatureByName) {
  EXPECT_THAT([] { ParseManifest(Edited("\"version\": 1", "\"version\": 2", true)); },
              ThrowsMessage<UnsupportedError>(HasSubstr("version 2")));
  EXPECT_THAT([] { ParseManifest(Edited("\"version\": 1", "\"version\": 2", false)); },
              ThrowsMessage<CorruptDataError>(HasSubstr("version 2")));
  EXPECT_THAT([] { ParseManifest(Edited("\"requires\": [", "\"requires\": [\"appended\",", true)); },
              ThrowsMessage<UnsupportedError>(HasSubstr("appended")));
}

TEST(Manifest, RefusesValuesThatContradictEachOther) {
  EXPECT_THROW(ParseManifest(Edited("\"id_count\": 4", "\"id_count\": 5", true)), CorruptDataError);
  EXPECT_THROW(ParseManifest(Edited("\"bytes\": 8192", "\"bytes\": -1", true)), CorruptDataError);
  EXPECT_THROW(ParseManifest(Edited("\"samples\": 2", "\"samples\": 3", true)), CorruptDataError);
  EXPECT_THROW(ParseManifest(Edited("shard-00000.bin", "../elsewhere", true)), CorruptDataError);
}

TEST(Manifest, GivesEachShardTheDescriptionFromBeforeLaterAppends) {
  const Description first{
      .shard_count = 2, .id_count = 3, .classes = {"b"}, .fields = {MakeField("t", FieldKind::kTags, {"x"})}};
  const Description grown{.shard_count = 3,
                          .id_count = 5,
                          .classes = {"b", "a"},
                          .fields = {MakeField("t", FieldKind::kTags, {"x", "w"})},
                          .appends = {{2, 3, 1, {1}}}};
  EXPECT_EQ(ParseDescription(EncodeDescription(grown)), grown);
  EXPECT_EQ(grown.OfShard(1), first);
  EXPECT_EQ(grown.OfShard(2), grown);
  for (const Append& impossible : std::vector<Append>{{0, 3, 1, {1}},
                                                      {3, 3, 1, {1}},
                                                      {2, 6, 1, {1}},
                                                      {2, 3, 3, {1}},
                                                      {2, 3, 1, {3}},
                                                      {2, 3, 1, {}},
                                                      {2, 3, 1, {1, 1}}}) {
    Description forged = grown;
    forged.appends = {impossible};
    EXPECT_THROW(ParseDescription(EncodeDescription(forged)), CorruptDataError);
  }
}

TEST(Manifest, RefusesDeepNesting) {
  EXPECT_THAT([] { ParseManifest(std::string(1 << 20, '[')); }, ThrowsMessage<CorruptDataError>(HasSubstr("nests")));
}

}  // namespace
}  // namespace seekless::format
