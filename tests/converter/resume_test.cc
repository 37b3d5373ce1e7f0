// Whatever interrupts a conversion, the same call finishes it with the same bytes.
#include <archive.h>
#include <archive_entry.h>
#include <fmt/core.h>
#include <gmock/gmock.h>

#include <map>
#include <string>

#include "converter/conversion.h"
#include "converter/workspace/target.h"
#include "format/bytes.h"
#include "seekless/internal/random.h"
#include "seekless/internal/wording.h"
#include "seekless/verify.h"
#include "tests/support/encode_png.h"
#include "tests/support/files.h"
#include "tests/support/fragile_disk.h"

namespace seekless::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using Files = std::map<std::string, std::string>;
using Stage = ConvertProgress::Stage;

// The messages below name options as a command would.
[[maybe_unused]] const auto kWording =
    internal::wording.option = [](std::string_view member) { return "--" + std::string(member); };

// Noise, which no shard can compress.
std::string NoisePicture(int side, uint64_t seed) {
  std::string file = fmt::format("P5 {0} {0} 255\n", side);
  internal::Random random({seed});
  for (int i = 0; i < side * side; ++i) file += static_cast<char>(random.Next());
  return file;
}

Files MakeClass(const std::string& prefix, int count, int side = 24) {
  Files files;
  for (int i = 0; i < count; ++i) files[fmt::format("{}{}.pgm", prefix, i)] = NoisePicture(side, i + 100 * prefix[0]);
  return files;
}

std::string MakeTar(const Files& files) {
  std::string tar(1 << 20, '\0');
  size_t used = 0;
  archive* const writer = archive_write_new();
  archive_write_set_format_ustar(writer);
  archive_write_set_bytes_per_block(writer, 512);
  archive_write_open_memory(writer, tar.data(), tar.size(), &used);
  for (const auto& [name, content] : files) {
    archive_entry* const entry = archive_entry_new();
    archive_entry_set_pathname(entry, name.c_str());
    archive_entry_set_filetype(entry, AE_IFREG);
    archive_entry_set_size(entry, std::ssize(content));
    archive_write_header(writer, entry);
    archive_write_data(writer, content.data(), content.size());
    archive_entry_free(entry);
  }
  archive_write_free(writer);
  return tar.substr(0, used);
}

void WriteFiles(const Path& folder, const Files& files) {
  for (const auto& [name, content] : files) WriteFile(folder / name, format::AsBytes(content));
}

// A folder in it appears with no content.
Files ReadTop(const Path& folder) {
  Files files;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    files[entry.path().filename()] = entry.is_directory() ? "" : format::AsText(ReadFile(entry.path()));
  }
  return files;
}

bool Includes(const Files& all, const Files& some) {
  return std::includes(all.begin(), all.end(), some.begin(), some.end());
}

struct Cancelled {};

// The files as samples, each of the class that its path starts with.
class FilesAsSamples final : public SampleSource {
 public:
  FilesAsSamples(Files files, std::string version) : files_(std::move(files)), version_(std::move(version)) {}

  SourceInfo Describe() override {
    next_ = files_.begin();
    return {.fields = {{"length", FieldKind::kText}}, .version = version_};
  }
  std::optional<SourceSample> Next() override {
    if (next_ == files_.end()) return {};
    const auto& [path, file] = *next_++;
    return SourceSample{.image = {file.begin(), file.end()},
                        .class_name = path.substr(0, 1),
                        .path = path,
                        .values = {std::to_string(file.size())}};
  }

 private:
  Files files_;
  std::string version_;
  Files::const_iterator next_;
};

class ResumeTest : public ::testing::Test {
 protected:
  ResumeTest() {
    WriteFiles(dir_ / "source", MakeClass("a/", 4));
    WriteFiles(dir_ / "source", MakeClass("b/", 4));
    WriteFiles(dir_ / "source", {{"a/bad.jpg", "no image"}});
    std::filesystem::create_directory(dir_ / "disk");
  }

  // Three classes in tars of their own, in one tar that is read once only.
  void UseNestedTars() {
    Files tars;
    for (const char* name : {"a", "b", "c"}) tars[fmt::format("{}.tar", name)] = MakeTar(MakeClass(name, 3));
    WriteFiles(dir_.path(), {{"source.tar", MakeTar(tars)}});
    options_.sources = {dir_ / "source.tar"};
    options_.shard_bytes = 12 << 10;
  }

  // Each image has a mask in another folder and a row in a table. One mask is bad, and one is missing.
  void UseFields(bool in_tar) {
    Files files = MakeClass("images/", 7);
    std::string table = "image,age\n";
    for (uint8_t i = 0; i < 7; ++i) {
      std::vector<uint8_t> indices(24 * 24, i);
      const std::vector<uint8_t> mask = EncodePng(image::Planes::Dense(indices.data(), 1, {24, 24}));
      if (i != 3) files[fmt::format("masks/{}.png", i)] = i == 5 ? "no mask" : format::AsText(mask);
      table += fmt::format("{0}.pgm,{0}\n", i);
    }
    WriteFiles(dir_ / "pairs", files);
    WriteFiles(dir_.path(), {{"pairs.tar", MakeTar(files)}, {"table.csv", table}});
    options_.sources = {dir_ / (in_tar ? "pairs.tar" : "pairs")};
    options_.labels = dir_ / "table.csv";
    options_.images = "images/*.pgm";
    options_.fields = {{"mask", FieldKind::kMask, "masks/*.png"}, {"age", FieldKind::kInt}};
  }

  void UseSamples(int count, const std::string& version) {
    Files files = MakeClass("b/", count);
    files["a/bad.jpg"] = "no image";
    options_.sources.clear();
    options_.samples = std::make_shared<FilesAsSamples>(files, version);
  }

  ConvertResult Run() { return converter::RunConversion(system::FileSystem::Default(), options_, tuning_); }

  void RunUntil(Stage stage, uint64_t images) {
    options_.on_progress = [=](const ConvertProgress& progress) {
      if (progress.stage == stage && progress.images == images) throw Cancelled();
    };
    EXPECT_THROW(Run(), Cancelled);
    options_.on_progress = nullptr;
  }

  // With ample memory and a listing pass, so by another path than the runs that it is compared with.
  Files Uninterrupted(ConvertOptions options, const Files& earlier_pack = {}) {
    const TempDir elsewhere;
    options.pack = elsewhere / "pack";
    WriteFiles(options.pack, earlier_pack);
    options.part = 0;
    options.parts = 1;
    options.threads = 1;
    Convert(options);
    return ReadTop(options.pack);
  }

  TempDir dir_;
  ConvertOptions options_{.sources = {dir_ / "source"}, .pack = dir_ / "disk/pack", .shard_bytes = 3000, .threads = 2};
  converter::Tuning tuning_{.list_archives_below_bytes = 0, .most_image_memory_bytes = 6000};
};

TEST_F(ResumeTest, ThreadsThatShareTheDiskWriteTheSameBytes) {
  Files large;
  for (int i = 0; i < 12; ++i) {
    std::string& file = large[fmt::format("large/{}.pgm", i)];
    const int rows = i == 0 ? 3000 : 100 * i;
    file = fmt::format("P5 1001 {} 255\n", rows);
    internal::Random random({static_cast<uint64_t>(i)});
    for (int pixel = 0; pixel < 1001 * rows; ++pixel) file.push_back(static_cast<char>(random.Below(256)));
  }
  WriteFiles(options_.sources[0], large);
  options_.shard_bytes = 1 << 30;
  options_.threads = 3;
  options_.force = true;
  std::vector<Files> packs;
  for (const bool shares_io : {false, true}) {
    converter::RunConversion(system::FileSystem::Default(), options_, {.shares_io = shares_io});
    EXPECT_TRUE(VerifyPack(options_.pack).problems.empty());
    packs.push_back(ReadTop(options_.pack));
  }
  EXPECT_TRUE(packs[0] == packs[1]);
}

enum class Mishap { kKill, kDiskFull, kFailedSync, kPowerCut, kPowerCutKeepingSome };

class EveryStepTest : public ResumeTest, public ::testing::WithParamInterface<Mishap> {
 protected:
  void TryEveryStep(const Files& earlier_pack = {}) {
    const Files expected = Uninterrupted(options_, options_.append ? earlier_pack : Files());
    int step = 0;
    while (TryStep(step, earlier_pack, expected) && !HasFailure()) ++step;
    EXPECT_GT(step, 15);
  }

 private:
  // Runs the parts that are left. The part that failed is the one to run again.
  void RunParts(FragileDisk& disk) {
    for (; options_.part < options_.parts; ++options_.part) converter::RunConversion(disk, options_, tuning_);
  }

  // Returns false once the conversion has fewer steps.
  bool TryStep(int step, const Files& earlier_pack, const Files& expected) {
    SCOPED_TRACE(fmt::format("step {}", step));
    std::filesystem::remove_all(options_.pack);
    WriteFiles(options_.pack, earlier_pack);
    FragileDisk disk(dir_ / "disk");
    const Mishap mishap = GetParam();
    disk.FailAt(mishap == Mishap::kDiskFull     ? Fault::kDiskFull
                : mishap == Mishap::kFailedSync ? Fault::kFailedSync
                                                : Fault::kKill,
                step);
    options_.part = 0;
    bool failed = true;
    try {
      RunParts(disk);
      failed = false;
    } catch (const Killed&) {
    } catch (const IoError&) {
    }
    EXPECT_EQ(disk.Recover(), failed) << "a fault went unreported";
    internal::Random random({static_cast<uint64_t>(step)});
    if (mishap == Mishap::kPowerCut) disk.CutPower([] { return false; });
    if (mishap == Mishap::kPowerCutKeepingSome) disk.CutPower([&] { return random.Below(2) == 0; });

    const Files left = std::filesystem::exists(options_.pack) ? ReadTop(options_.pack) : Files();
    const bool is_new = Includes(left, expected);
    const bool is_earlier = !earlier_pack.empty() && Includes(left, earlier_pack);
    EXPECT_EQ(left.contains("manifest.json"), is_new || is_earlier) << "an unfinished pack would open";
    if (options_.append) {
      EXPECT_TRUE(is_new || is_earlier) << "an append took the pack away";
      EXPECT_THAT(VerifyPack(options_.pack, {}).problems, ::testing::IsEmpty());
    }
    if (!earlier_pack.empty() && !is_earlier && !is_new) {
      EXPECT_TRUE(std::filesystem::exists(options_.pack / converter::kWorkFolderName / "manifest.json"))
          << "the earlier pack went before the new one was whole";
    }
    try {
      RunParts(disk);
    } catch (const Error& error) {
      EXPECT_TRUE(is_new) << error.what();
      EXPECT_THAT(error.what(), HasSubstr("already exists"));
    }
    EXPECT_TRUE(ReadTop(options_.pack) == expected);
    disk.CutPower([] { return false; });
    EXPECT_TRUE(Includes(ReadTop(options_.pack), expected)) << "a finished pack was not durable";
    return failed;
  }
};

TEST_P(EveryStepTest, Folder) { TryEveryStep(); }

TEST_P(EveryStepTest, StreamedArchive) {
  UseNestedTars();
  TryEveryStep();
}

TEST_P(EveryStepTest, Fields) {
  UseFields(/*in_tar=*/GetParam() != Mishap::kKill);
  TryEveryStep();
}

TEST_P(EveryStepTest, ReplacingPack) {
  ConvertOptions earlier = options_;
  earlier.shard_bytes = 2000;
  options_.force = true;
  tuning_ = {};
  TryEveryStep(Uninterrupted(earlier));
}

// Samples take many more steps, for their many buckets.
class EverySampleStepTest : public EveryStepTest {};

TEST_P(EverySampleStepTest, Packing) {
  UseSamples(4, "1");
  options_.shard_bytes = 1500;
  TryEveryStep();
}

TEST_P(EveryStepTest, AppendingFolder) {
  const Files earlier = Uninterrupted(options_);
  WriteFiles(dir_ / "source", MakeClass("a/new", 2));
  WriteFiles(dir_ / "source", MakeClass("0/", 3));
  options_.append = true;
  TryEveryStep(earlier);
}

TEST_P(EverySampleStepTest, Appending) {
  UseSamples(2, "1");
  const Files earlier = Uninterrupted(options_);
  UseSamples(4, "2");
  options_.append = true;
  TryEveryStep(earlier);
}

TEST_P(EveryStepTest, Parts) {
  options_.parts = 2;
  tuning_ = {};
  TryEveryStep();
}

INSTANTIATE_TEST_SUITE_P(Mishaps, EveryStepTest,
                         ::testing::Values(Mishap::kKill, Mishap::kDiskFull, Mishap::kFailedSync, Mishap::kPowerCut,
                                           Mishap::kPowerCutKeepingSome));

INSTANTIATE_TEST_SUITE_P(Mishaps, EverySampleStepTest,
                         ::testing::Values(Mishap::kDiskFull, Mishap::kPowerCutKeepingSome));

TEST_F(ResumeTest, DoesNotReadSavedImagesAgain) {
  for (const bool streamed : {false, true}) {
    if (streamed) UseNestedTars();
    std::filesystem::remove_all(options_.pack);
    RunUntil(Stage::kReading, 8);
    uint64_t read = 0;
    options_.on_progress = [&](const ConvertProgress& progress) {
      if (progress.stage == Stage::kReading) read = progress.images;
    };
    EXPECT_TRUE(Run().resumed);
    EXPECT_LE(read, 4);
  }
}

TEST_F(ResumeTest, NoticesChangedOption) {
  RunUntil(Stage::kWriting, 7);
  options_.seed = 5;
  EXPECT_THAT([&] { Run(); }, ThrowsMessage<Error>(HasSubstr("--seed was 0 and is now 5")));
  options_.force = true;
  EXPECT_FALSE(Run().resumed);
  EXPECT_TRUE(ReadTop(options_.pack) == Uninterrupted(options_));
}

TEST_F(ResumeTest, NoticesFileThatChangedButKeptItsSize) {
  RunUntil(Stage::kReading, 8);
  const Path file = dir_ / "source/a/0.pgm";
  const auto modified = std::filesystem::last_write_time(file);
  WriteFile(file, format::AsBytes(NoisePicture(24, 999)));
  std::filesystem::last_write_time(file, modified + std::chrono::seconds(1));
  EXPECT_THAT([&] { Run(); }, ThrowsMessage<Error>(HasSubstr("the source has changed")));
}

TEST_F(ResumeTest, SourceThatGoesAwayStopsTheWorkAndLosesNothing) {
  WriteFiles(dir_ / "source", MakeClass("c/", 150, 2));
  const Files expected = Uninterrupted(options_);
  options_.on_progress = [&](const ConvertProgress& progress) {
    if (progress.stage == Stage::kReading && progress.images == 1)
      std::filesystem::rename(dir_ / "source/c", dir_ / "away");
  };
  EXPECT_THAT([&] { Run(); }, ThrowsMessage<IoError>(HasSubstr("32 files in a row")));
  options_.on_progress = nullptr;
  std::filesystem::rename(dir_ / "away", dir_ / "source/c");
  EXPECT_TRUE(Run().resumed);
  EXPECT_TRUE(ReadTop(options_.pack) == expected);
}

TEST_F(ResumeTest, NoticesChangedFields) {
  UseFields(/*in_tar=*/false);
  WriteFiles(dir_ / "pairs", {{"texts/0.txt", "one"}});
  options_.fields.push_back({"caption", FieldKind::kText, "texts/*.txt"});
  RunUntil(Stage::kReading, 1);
  options_.fields[1].kind = FieldKind::kFloat;
  EXPECT_THAT([&] { Run(); }, ThrowsMessage<Error>(HasSubstr("--fields has changed")));
  options_.fields[1].kind = FieldKind::kInt;
  WriteFiles(dir_ / "pairs", {{"texts/0.txt", "other"}});
  EXPECT_THAT([&] { Run(); }, ThrowsMessage<Error>(HasSubstr("the source has changed")));
}

TEST_F(ResumeTest, NewJunkIsNoChange) {
  const Files expected = Uninterrupted(options_);
  RunUntil(Stage::kReading, 8);
  WriteFiles(dir_ / "source", {{".DS_Store", ""}, {"a/.ipynb_checkpoints/0.pgm", ""}});
  EXPECT_TRUE(Run().resumed);
  EXPECT_TRUE(ReadTop(options_.pack) == expected);
}

TEST_F(ResumeTest, MistakeInLabelsDoesNotCostTheReadingOfAnArchive) {
  UseNestedTars();
  options_.classes = dir_ / "classes.txt";
  WriteFiles(dir_.path(), {{"classes.txt", "b\na\n"}});
  EXPECT_THAT([&] { Run(); }, ThrowsMessage<Error>(HasSubstr("\"c\" is not among")));
  WriteFiles(dir_.path(), {{"classes.txt", "b\na\nc\n"}});
  const Files expected = Uninterrupted(options_);
  options_.on_progress = [](const ConvertProgress& progress) { EXPECT_EQ(progress.stage, Stage::kWriting); };
  Run();
  EXPECT_TRUE(ReadTop(options_.pack) == expected);
}

TEST_F(ResumeTest, LabelsCannotChangeOnceAShardIsWritten) {
  RunUntil(Stage::kWriting, 8);
  options_.classes = dir_ / "classes.txt";
  WriteFiles(dir_.path(), {{"classes.txt", "b\na\n"}});
  EXPECT_THAT([&] { Run(); }, ThrowsMessage<Error>(HasSubstr("--classes has changed")));
}

TEST_F(ResumeTest, DamagedTemporaryFileNeverReachesAShard) {
  for (const char* name : {"bucket-00001", "checkpoint-0-0"}) {
    std::filesystem::remove_all(options_.pack);
    RunUntil(Stage::kWriting, 0);
    const Path path = options_.pack / converter::kWorkFolderName / name;
    std::vector<uint8_t> bytes = ReadFile(path);
    bytes.at(100) ^= 1;
    WriteFile(path, bytes);
    EXPECT_THAT([&] { Run(); }, ThrowsMessage<Error>(HasSubstr(fmt::format("{} is damaged", name))));
  }
}

TEST_F(ResumeTest, SecondConverterIsTurnedAway) {
  const ConvertOptions same = options_;
  ConvertOptions other = options_;
  other.part = 1;
  other.parts = 2;
  other.force = true;
  int attempts = 0;
  options_.on_progress = [&](const ConvertProgress& progress) {
    if (progress.stage == Stage::kListing || progress.images != 5) return;
    for (const ConvertOptions& second : {same, other}) {
      EXPECT_THAT([&] { Convert(second); }, ThrowsMessage<Error>(HasSubstr("another converter is writing")));
      ++attempts;
    }
  };
  Run();
  EXPECT_EQ(attempts, 4);
  EXPECT_TRUE(ReadTop(options_.pack) == Uninterrupted(same));
}

TEST_F(ResumeTest, TemporarySpaceIsAboutOneShard) {
  WriteFiles(dir_ / "source", MakeClass("c/", 200, 100));
  options_.shard_bytes = 250'000;
  tuning_.most_image_memory_bytes = 1 << 20;
  uint64_t peak = 0;
  options_.on_progress = [&](const ConvertProgress& progress) {
    if (progress.stage == Stage::kListing) return;
    uint64_t used = 0;
    for (const auto& entry : std::filesystem::directory_iterator(options_.pack / converter::kWorkFolderName)) {
      used += entry.file_size();
    }
    peak = std::max(peak, used);
  };
  const ConvertResult result = Run();
  EXPECT_EQ(result.shards, 9);
  EXPECT_LT(peak, result.bytes + options_.shard_bytes);
}

}  // namespace
}  // namespace seekless::testing
