#include "seekless/bench.h"

#include <fmt/core.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <memory>
#include <string>

#include "common/command.h"
#include "common/json_output.h"
#include "common/units.h"
#include "seekless/reader.h"
#include "seekless/text.h"

namespace seekless::tools {
namespace {

constexpr size_t kBenchBatchSize = 64;
constexpr uint64_t kBenchWindowBytes = 128 << 20;  // the smallest that has full-length runs, so it fills soonest
constexpr double kDecodeSampleBytes = 256 << 20;
constexpr int kThreadsPerDecodeSample = 16;  // more threads need a larger one, or starting its epochs would count

struct BenchArguments {
  std::string pack;
  double seconds = 5;
  int threads = 0;
  std::string cache_dir;
  uint64_t cache_dir_bytes = 0;
  bool json = false;
};

struct Measurement {
  ReaderStats last;  // of the last epoch, whole or not
  double images = 0;
  double bytes = 0;
  double seconds = 0;
};

// Reads for about `seconds`, or for one epoch if `once`.
Measurement Measure(Reader& reader, double seconds, bool once) {
  Measurement total;
  do {
    reader.Start();
    while (reader.Next() && total.seconds + reader.Stats().seconds < seconds) {
    }
    total.last = reader.Stats();
    total.images += static_cast<double>(total.last.images);
    total.bytes += static_cast<double>(total.last.bytes_read);
    total.seconds += total.last.seconds;
  } while (!once && total.seconds < seconds);
  return total;
}

// A local pack's path is absolute.
bool IsAtUrl(const Pack& pack) { return !pack.path().is_absolute(); }

class TemporaryFolder {
 public:
  TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "seekless-bench-XXXXXX") {
    if (mkdtemp(path_.data()) == nullptr) throw IoError("cannot create " + Printable(path_) + ". Set TMPDIR", errno);
  }
  TemporaryFolder(const TemporaryFolder&) = delete;
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path_, ignored);
  }

  const std::string& path() const { return path_; }

 private:
  std::string path_;
};

struct BenchResult {
  double disk_bytes_per_second = 0;
  double disk_images_per_second = 0;
  double decode_images_per_second = 0;
  std::string disk_io_mode;
  ReaderStats together;

  double images_per_second() const { return std::min(disk_images_per_second, decode_images_per_second); }
};

BenchResult RunBench(const Pack& pack, const BenchArguments& arguments) {
  const ReaderOptions training{
      .batch_size = kBenchBatchSize,
      .transform = {transforms::RandomResizedCrop({224, 224}), transforms::RandomHorizontalFlip()},
      .shuffle = true,
      .threads = arguments.threads,
      .window_bytes = kBenchWindowBytes,
      .cache_bytes = 0,
      .on_warning = [](const std::string&) {},  // how well the pack mixes does not matter here
      .pixels = PixelMode::kRgb};
  const double image_bytes = static_cast<double>(pack.record_bytes()) / static_cast<double>(pack.size());
  BenchResult result;
  ReaderOptions from_memory = training;
  {
    ReaderOptions files_only = training;
    files_only.transform.clear();
    files_only.decode = false;
    Reader reader(pack, files_only);
    const Measurement disk = Measure(reader, arguments.seconds, /*once=*/true);
    result.disk_bytes_per_second = disk.bytes / disk.seconds;
    result.disk_images_per_second = result.disk_bytes_per_second / image_bytes;
    result.disk_io_mode = disk.last.io_mode;
    from_memory.indices = reader.SelectedIds();
  }
  {
    Reader reader(pack, training);
    reader.SetEpoch(1);
    result.together = Measure(reader, arguments.seconds, /*once=*/true).last;
  }
  // The start of the pack is a fair sample. A first pass brings it into the page cache, which a server's
  // bytes can enter only by way of a file.
  const double sample_bytes = kDecodeSampleBytes * std::max(1, result.together.threads / kThreadsPerDecodeSample);
  from_memory.indices->resize(std::min(pack.size(), static_cast<size_t>(sample_bytes / image_bytes) + 1));
  from_memory.cache_bytes = UINT64_MAX;
  std::optional<TemporaryFolder> copy;
  Reader reader(IsAtUrl(pack) ? Pack(pack.path(), {copy.emplace().path()}) : Pack(pack.path()), from_memory);
  for (reader.Start(); reader.Next();) {
  }
  const Measurement decode = Measure(reader, arguments.seconds, /*once=*/false);
  result.decode_images_per_second = decode.images / decode.seconds;
  return result;
}

void PrintBench(const Pack& pack, const BenchResult& result, const BenchArguments& arguments) {
  const auto samples = static_cast<double>(pack.size());
  const ReaderStats& stats = result.together;
  if (arguments.json) {
    return PrintJson({{"samples", pack.size()},
                      {"disk_bytes_per_second", result.disk_bytes_per_second},
                      {"disk_images_per_second", result.disk_images_per_second},
                      {"decode_images_per_second", result.decode_images_per_second},
                      {"threads", stats.threads},
                      {"io_mode", stats.io_mode},
                      {"epoch_seconds", samples / result.images_per_second()},
                      {"cached_epoch_seconds", samples / result.decode_images_per_second},
                      {"verdict", stats.verdict},
                      {"advice", stats.advice},
                      {"bytes_read", stats.bytes_read},
                      {"network_bytes", stats.network_bytes},
                      {"cache_dir_hit_bytes", stats.cache_dir_hit_bytes}});
  }
  const auto rate = [](double images) { return FormatCount(static_cast<uint64_t>(images)) + " images/s"; };
  fmt::print("{}: {}, {}\n", Printable(pack.path().native()), FormatCount(pack.size(), "sample"),
             FormatBytes(pack.record_bytes()));
  fmt::print("{:<9} {} ({:.0f} MB/s, {} reads)\n", IsAtUrl(pack) ? "Network" : "Disk",
             rate(result.disk_images_per_second), result.disk_bytes_per_second / 1e6, result.disk_io_mode);
  if (!arguments.cache_dir.empty()) {
    fmt::print("Cache     held {} of the {} that were read next\n", FormatBytes(stats.cache_dir_hit_bytes),
               FormatBytes(stats.bytes_read));
  }
  fmt::print("Decoding  {} (RandomResizedCrop(224) + flip, {})\n", rate(result.decode_images_per_second),
             FormatCount(stats.threads, "thread"));
  fmt::print("Epoch     {} from the {}, {} if the pack fits in memory\n",
             FormatDuration(samples / result.images_per_second()), IsAtUrl(pack) ? "network" : "disk",
             FormatDuration(samples / result.decode_images_per_second));
  fmt::print("Verdict   {}, for a trainer that takes no time itself\n{}\n", stats.verdict, stats.advice);
}

}  // namespace

void AddBenchCommand(CLI::App& app) {
  const auto arguments = std::make_shared<BenchArguments>();
  CLI::App* command = app.add_subcommand("bench", "Measure the disk and the cores, and say which limits an epoch");
  command->add_option("PACK", arguments->pack, "The pack's folder or URL")->required()->type_name("");
  command
      ->add_option("--seconds", arguments->seconds,
                   "How long to measure each of the disk, the decoding, and both together")
      ->capture_default_str();
  command->add_option("--threads", arguments->threads, "Decoding threads (default: all usable cores)")
      ->transform(AsDecimal);
  CLI::Option* const cache_dir =
      command->add_option("--cache-dir", arguments->cache_dir, "A local folder that keeps what is read")
          ->type_name("DIR");
  const CLI::Option* const cache_size =
      AddBytesOption(*command, "--cache-dir-size", arguments->cache_dir_bytes,
                     "The most that the cache folder may hold (default: 4/5 of its space)")
          ->default_str("")
          ->needs(cache_dir);
  command->add_flag("--json", arguments->json, "Print JSON");
  command->callback([arguments, cache_size] {
    if (!(arguments->seconds > 0 && arguments->seconds <= 3600))
      throw UsageError("--seconds must be above 0 and at most 3600");
    PackOptions options{arguments->cache_dir};
    if (cache_size->count() > 0) options.cache_dir_bytes = arguments->cache_dir_bytes;
    const Pack pack(arguments->pack, options);
    PrintBench(pack, RunBench(pack, *arguments), *arguments);
  });
}

}  // namespace seekless::tools
