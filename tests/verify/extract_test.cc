#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include "tests/verify/forged_pack.h"
#include "tests/verify/small_pack.h"

namespace seekless::testing {
namespace {

using std::string_literals::operator""s;

using ExtractTest = SmallPackTest;

TEST_F(ExtractTest, RestoresTheFolderAndCanBeRepeated) {
  std::filesystem::create_directories(source_ / "empty class");
  MakePack();
  FolderContents expected = ContentsOf(source_);
  std::erase_if(expected, [](const auto& file) { return file.second.empty(); });
  const Path target = folder_ / "new/target";
  EXPECT_EQ(ExtractPack(pack_, target).written, 30);
  EXPECT_EQ(ContentsOf(target), expected);
  EXPECT_TRUE(std::filesystem::is_directory(target / "empty class"));

  std::filesystem::remove(target / files_[0].first);
  const ExtractReport again = ExtractPack(pack_, target);
  EXPECT_EQ(std::tuple(again.written, again.present, again.problems.size()), std::tuple(1, 29, 0));
}

TEST_F(ExtractTest, LeavesOutDamagedSamples) {
  MakePack();
  std::set<int64_t> damaged = IdsOfShard(0);
  std::filesystem::remove(Shard(0));
  damaged.insert(DamageRecord(1, 2));
  EXPECT_EQ(IdsIn(ExtractPack(pack_, folder_ / "target").problems), damaged);
  RepairPack(pack_);
  EXPECT_EQ(IdsIn(ExtractPack(pack_, folder_ / "target").problems), damaged);
  FolderContents expected;
  for (const int64_t id : AllIdsBut(damaged)) expected.insert(files_[id]);
  EXPECT_EQ(ContentsOf(folder_ / "target"), expected);
}

TEST_F(ExtractTest, WritesNothingOutsideAndReplacesNothing) {
  const Path target = folder_ / "target";
  const Path outside = folder_ / "outside";
  WriteFile(outside / "precious", format::AsBytes("old"));
  WriteFile(target / "taken", format::AsBytes("old"));
  std::filesystem::create_directory(target / "folder");
  std::filesystem::create_directory_symlink(outside, target / "link");
  std::filesystem::create_symlink(outside / "precious", target / "file link");
  std::filesystem::create_symlink(outside / "absent", target / "dangling");
  ASSERT_EQ(mkfifo((target / "fifo").c_str(), 0600), 0);

  const std::vector<std::string> refused = {"../outside/new",
                                            "a/../../outside/new",
                                            outside / "new",
                                            "",
                                            ".",
                                            "..",
                                            "a/",
                                            "a//b",
                                            "./a",
                                            "nul\0/../x"s,
                                            "link/new",
                                            "link/deeper/new",
                                            "link/precious",
                                            "file link",
                                            "dangling",
                                            "fifo",
                                            "taken",
                                            "taken/below",
                                            "folder",
                                            std::string(300, 'n'),
                                            std::string(30000, 'n') + "/x",
                                            "good"};
  const std::vector<std::string> accepted = {"good", "..a/b..", "back\\slash", "-rf", "new\nline/\xFF"};
  std::vector<format::Record> records;
  records.reserve(accepted.size() + refused.size());
  for (const std::string& path : accepted)
    records.push_back({.path = path, .size = {1, 1}, .data = format::AsBytes("first")});
  for (const std::string& path : refused)
    records.push_back({.path = path, .size = {1, 1}, .data = format::AsBytes("second")});
  WriteForgedPack(pack_, records);
  FolderContents expected = ContentsOf(folder_.path());
  for (const std::string& path : accepted) expected["target/" + path] = {'f', 'i', 'r', 's', 't'};

  std::vector<std::string> reported;
  for (const Problem& problem : ExtractPack(pack_, target).problems) reported.push_back(problem.path);
  EXPECT_EQ(reported, refused);
  EXPECT_EQ(ContentsOf(folder_.path()), expected);
  EXPECT_FALSE(std::filesystem::exists(outside / "deeper"));
}

TEST_F(ExtractTest, MakesNoClassFolderOutside) {
  WriteForgedPack(pack_, {{.label = 0, .path = "a/b", .size = {1, 1}}}, {"a", "../escaped"});
  EXPECT_EQ(ExtractPack(pack_, folder_ / "target").problems.size(), 1);
  EXPECT_FALSE(std::filesystem::exists(folder_ / "escaped"));
}

}  // namespace
}  // namespace seekless::testing
