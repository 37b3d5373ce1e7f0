// A program written against the C++ API of release 0.1.0: `cpp_api GOLDEN SCRATCH`.
//
// It prints a name and a JSON value on each line. Never edit it to make a test pass: it stands for users' programs.
#include <seekless/convert.h>
#include <seekless/cuda.h>
#include <seekless/reader.h>
#include <seekless/text.h>
#include <seekless/verify.h>

#include <cmath>
#include <cstdlib>
#include <fstream>
#include <iomanip>
#include <iostream>
#include <ranges>
#include <sstream>
#include <utility>

namespace {

namespace fs = std::filesystem;
namespace T = seekless::transforms;
using namespace seekless;

// Text that is JSON already.
struct Json {
  std::string text;
};

template <typename Value>
std::string ToJson(const Value& value) {
  std::ostringstream out;
  if constexpr (std::is_same_v<Value, Json>) {
    out << value.text;
  } else if constexpr (std::is_convertible_v<Value, std::string_view>) {
    out << std::quoted(std::string_view(value));
  } else if constexpr (std::ranges::range<Value>) {
    const char* separator = "";
    out << '[';
    for (const auto& item : value) out << std::exchange(separator, ", ") << ToJson(item);
    out << ']';
  } else {
    out << std::boolalpha << std::fixed << std::setprecision(4) << value;
  }
  return out.str();
}

Json List(const auto&... values) { return {ToJson(std::vector<Json>{{ToJson(values)}...})}; }

void Show(const std::string& name, const auto&... values) { std::cout << name << '\t' << List(values...).text << '\n'; }

// FNV-1a.
uint32_t Digest(const void* data, size_t bytes) {
  uint32_t hash = 2166136261;
  for (const uint8_t byte : std::span(static_cast<const uint8_t*>(data), bytes)) hash = (hash ^ byte) * 16777619;
  return hash;
}

uint32_t Digest(const auto& bytes) { return Digest(bytes.data(), bytes.size()); }

std::string Thrown(const std::function<void()>& action) {
  try {
    action();
    return "nothing";
  } catch (const UsageError&) {
    return "UsageError";
  } catch (const IoError& error) {
    return "IoError " + std::to_string(error.code());
  } catch (const CorruptDataError& error) {
    return "CorruptDataError " + error.shard() + " " + std::to_string(error.sample().value_or(-1)) + " " + error.path();
  } catch (const Error&) {
    return "Error";
  }
}

Json Described(const Batch& batch) {
  std::vector<Json> parts;
  for (const Images& view : batch.views()) {
    parts.push_back(List(view.count, view.shape.channels, view.shape.height, view.shape.width, ElementBytes(view.dtype),
                         view.channels_last, Digest(view.data.get(), view.bytes())));
  }
  for (const EncodedFile& file : batch.files()) parts.push_back(List(Digest(file.data), file.orientation, file.repeat));
  return List(batch.size(), batch.ids(), batch.labels(), batch.deferred_normalization().size(), parts);
}

// The first batch in some detail, and a digest of all.
Json Epoch(Reader& reader) {
  std::vector<Json> batches;
  reader.Start();
  while (const std::optional<Batch> batch = reader.Next()) batches.push_back(Described(*batch));
  return List(batches.size(), batches.empty() ? List() : batches[0], Digest(ToJson(batches)));
}

// For steps whose last bit may depend on the processor: a number that other draws would change, and rounding not.
double Sketch(Reader& reader) {
  reader.Start();
  const Batch batch = reader.Next().value();
  const Images& images = batch.images();
  double sum = 0;
  for (size_t i = 0; i < images.bytes(); ++i) sum += std::to_integer<int>(images.data.get()[i]) * std::cos(i);
  return sum / images.bytes();
}

Json Problems(const std::vector<Problem>& problems) {
  std::vector<Json> rows;
  for (const Problem& p : problems) rows.push_back(List(p.kind, p.file, p.id.value_or(-1), p.path, p.cause.empty()));
  return List(rows);
}

Json Verified(const VerifyReport& report) {
  return List(Problems(report.problems), report.shards, report.bytes > 0, report.intact, report.rejected, report.lost);
}

ReaderOptions Shuffled() {
  return {.batch_size = 7, .transform = {T::RandomResizedCrop({16, 16})}, .shuffle = true, .seed = 3};
}

void ShowPack(const fs::path& path, const fs::path& scratch) {
  const std::string name = path.filename();
  const Pack pack(path);
  Show(name, pack.path() == path, pack.size(), pack.record_bytes(), pack.classes(), pack.fingerprint());
  Show(name + ": index", pack.Ids(), pack.Labels(), pack.Paths());
  std::vector<Json> rows;
  for (const SampleInfo& s : ListSamples(path)) {
    rows.push_back(List(s.id, s.label, s.path, s.absent.empty(), s.shard, s.format, s.size.width, s.size.height,
                        s.bytes, s.fast_path, s.reencoded, pack.Contains(s.id), Thrown([&] { pack.Read(s.id); })));
  }
  Show(name + ": listing", rows);
  const Sample sample = pack.Read(pack.Ids().back());
  const RgbImage crop = pack.Decode(sample.id, Box{.left = -1, .top = 1, .right = 7, .bottom = 5});
  Show(name + ": sample", sample.id, sample.label, sample.path, Digest(sample.data), sample.orientation,
       sample.size == pack.Decode(sample.id).size, crop.size.width, crop.size.height, Digest(crop.pixels));

  const PackInfo i = DescribePack(path);
  Show(name + ": counts", i.format_version, i.fingerprint, i.samples, i.rejected, i.lost, i.shards, i.bytes,
       i.image_bytes, i.fast_path, i.reencoded, i.unlabelled, i.classes, i.class_samples, i.formats.at("jpeg"),
       i.smallest.width, i.largest.width, i.mean_size.height);
  Show(name + ": packing", i.seed, i.shard_bytes, i.keep_order, i.exif_rotate, i.rewrite_jpegs, i.max_short_side,
       i.quality, i.encoder);
  Show(name + ": verified", Verified(VerifyPack(path)));
  const ExtractReport files = ExtractPack(path, scratch / ("from-" + name));
  Show(name + ": extracted", files.written, files.present, files.reencoded, Problems(files.problems));

  ReaderOptions options = Shuffled();
  options.window_bytes = 8192;
  Reader reader(pack, options);
  std::string state;
  std::getline(std::ifstream(fs::path(path).replace_extension(".state")), state);
  reader.LoadState(state);
  Show(name + ": restored", reader.epoch(), reader.step(), reader.next_epoch(), reader.Order());
  Show(name + ": the rest", Epoch(reader));
  Show(name + ": saved", Json{reader.SaveState()}, Json{reader.SaveState(1)});
  Show(name + ": the next epoch", Epoch(reader));
}

class CountingAllocator : public BatchAllocator {
 public:
  std::shared_ptr<std::byte> Allocate(size_t bytes) override {
    ++calls;
    return {static_cast<std::byte*>(std::aligned_alloc(64, (bytes / 64 + 1) * 64)), std::free};
  }

  int calls = 0;
};

void ShowOptions(const Pack& pack) {
  const auto show = [&](const std::string& name, const std::function<void(ReaderOptions&)>& change) {
    ReaderOptions options = Shuffled();
    change(options);
    Reader reader(pack, options);
    Show(name, reader.size(), reader.classes(), Digest(ToJson(List(reader.SelectedIds(), reader.SelectedLabels()))),
         ElementBytes(reader.dtype()), reader.has_views(), reader.deferred_normalization().size(), Epoch(reader));
  };
  const Transform floats = T::Compose({T::CenterCrop({8, 6}), T::ToTensor(), T::Normalize({0.5}, {0.25})});
  const auto allocator = std::make_shared<CountingAllocator>();
  show("unshuffled", [](ReaderOptions& o) { o.shuffle = false, o.threads = 3, o.cache_bytes = 0; });
  show("drop_last", [](ReaderOptions& o) { o.drop_last = true; });
  show("placement", [](ReaderOptions& o) { o.placement = {.rank = 1, .world_size = 2, .local_ranks = 2}; });
  show("subset", [](ReaderOptions& o) { o.indices = {1, 3, 30, 31}, o.classes = {"raw", "other", "jpeg"}; });
  show("weights", [&](ReaderOptions& o) { o.weights.emplace(pack.size(), 1).front() = 9; });
  show("balance_classes", [](ReaderOptions& o) { o.balance_classes = true; });
  show("files", [](ReaderOptions& o) { o.decode = false, o.transform = {}, o.repeats = 2; });
  show("bfloat16", [&](ReaderOptions& o) { o.transform = {floats}, o.dtype = DataType::kBfloat16; });
  show("deferred", [&](ReaderOptions& o) { o.transform = {floats}, o.defer_normalization = true; });
  show("views", [](ReaderOptions& o) { o.transform = {T::Views({T::CenterCrop({4, 4}), o.transform[0]})}; });
  show("reducing_gap", [](ReaderOptions& o) { o.transform = {T::Resize(Size{4, 4})}, o.reducing_gap = 1; });
  show("allocator", [&](ReaderOptions& o) { o.allocator = allocator, o.channels_last = true; });
  Show("allocated", allocator->calls > 0);
}

void ShowControl(const Pack& pack) {
  Reader reader(pack, Shuffled());
  const std::string alone = reader.PlanSignature();
  Show("not started", Thrown([&] { reader.Next(); }));
  reader.SetPlacement({0, 2, 1});
  reader.SetEpoch(5);
  reader.Start();
  while (!reader.Wait(std::chrono::milliseconds(10))) {
  }
  Show("first batch", Described(reader.Next().value()), reader.PlanSignature() == alone);
  const ReaderStats s = reader.Stats();
  Show("stats", s.images, s.replaced, s.read_retries, s.cache_hit_bytes <= s.bytes_read, s.threads > 0,
       s.seconds + s.wait_seconds + s.images_per_second + s.bytes_per_second > 0, s.io_mode.empty(), s.verdict.empty(),
       s.advice.empty());
  reader.Stop();
  Show("stopped", reader.epoch(), reader.step(), reader.next_epoch(), Thrown([&] { reader.LoadState("{}"); }));
}

void ShowTransforms(const Pack& pack) {
  const Transform crop = T::RandomResizedCrop(
      {16, 12}, {.scale = {.min = 0.3, .max = 1}, .ratio = {0.5, 2}, .interpolation = Interpolation::kBicubic});
  const std::vector<std::pair<std::string, Transform>> exact = {
      {"Resize", T::Resize(10, {.interpolation = Interpolation::kNearest, .max_size = 100})},
      {"Pad", T::Pad({.left = 1, .top = 2, .right = 3, .bottom = 4}, {.padding_mode = T::PaddingMode::kSymmetric})},
      {"RandomCrop", T::RandomCrop({20, 8}, {.padding = {1, 1, 1, 1}, .pad_if_needed = true, .fill = {1, 2, 3}})},
      {"flips", T::Compose({T::RandomHorizontalFlip(), T::RandomVerticalFlip(0.3)})},
      {"RandomChoice", T::RandomChoice({T::RandomGrayscale(0.9), T::RandomSolarize(100)}, {1, 2})},
      {"RandomApply", T::RandomApply({T::Grayscale(3)}, 0.4)},
      {"RandomErasing", T::Compose({T::ToDtype(DataType::kFloat16, true), T::RandomErasing({.p = 1, .value = {2}})})}};
  const std::vector<std::pair<std::string, Transform>> rounded = {
      {"ColorJitter", T::ColorJitter({.brightness = T::Range{0.6, 1.4}, .hue = T::Range{-0.1, 0.1}})},
      {"GaussianBlur", T::GaussianBlur({5, 3}, {0.5, 2})},
      {"RandAugment", T::RandAugment({.num_ops = 3, .magnitude = 5, .num_magnitude_bins = 11})},
      {"TrivialAugmentWide", T::TrivialAugmentWide({.interpolation = Interpolation::kBilinear, .fill = {7}})},
      {"AutoAugment", T::AutoAugment({.policy = T::AutoAugmentPolicy::kSvhn})},
      {"TimmRandAugment", T::TimmRandAugment("rand-m9-mstd0.5-inc1", {.interpolation = Interpolation::kBicubic})}};
  ReaderOptions options = Shuffled();
  options.batch_size = pack.size();
  Reader reader(pack, options);
  for (const auto& [name, step] : exact) {
    reader.SetTransform({crop, step});
    Show(name, Digest(Epoch(reader).text));
  }
  for (const auto& [name, step] : rounded) {
    reader.SetTransform({crop, step});
    Show(name, Sketch(reader));
  }
  Show("wrong step", Thrown([] { T::RandomHorizontalFlip(2); }));
}

void ShowDamage(const fs::path& golden, const fs::path& scratch) {
  const fs::path path = scratch / "damaged.pack";
  fs::copy(golden / "0.1.0/holes.pack", path);
  std::fstream(path / "shard-00000.bin").seekp(fs::file_size(path / "shard-00000.bin") / 2) << "damage";

  ReaderOptions options = Shuffled();
  Reader strict(Pack(path), options);
  Show("damage", Thrown([&] { Epoch(strict); }));
  int warnings = 0;
  options.on_damage = OnDamage::kReplace;
  options.on_warning = [&](const std::string&) { ++warnings; };
  Reader lenient(Pack(path), options);
  Show("damage replaced", Epoch(lenient));
  Show("damage counted", warnings > 0, lenient.Stats().replaced);

  bool progressed = false;
  const BytesProgress on_progress = [&](std::string_view, uint64_t, uint64_t) { progressed = true; };
  for (const std::vector<fs::path>& sources : {std::vector<fs::path>{}, {golden / "source"}}) {
    const RepairReport r = RepairPack(path, {.sources = sources, .on_progress = on_progress});
    Show(sources.empty() ? "repaired" : "restored", Verified(r.before), Verified(r.after), r.actions.empty(),
         r.restored, Problems(r.lost));
  }
  const VerifyOptions deep = {.deep = true, .sources = {golden / "source"}, .threads = 2, .on_progress = on_progress};
  Show("whole again", Verified(VerifyPack(path, deep)));
  Show("progress", progressed);
}

void ShowConversion(const fs::path& golden, const fs::path& scratch) {
  bool wrote = false;
  const ConvertResult r = Convert({
      .sources = {golden / "source"},
      .pack = scratch / "new.pack",
      .classes = golden / "0.1.0/holes.pack",
      .labels = golden / "0.1.0/labels.csv",
      .max_short_side = 24,
      .quality = 80,
      .rewrite_jpegs = true,
      .exif_rotate = true,
      .keep_order = false,
      .seed = 7,
      .shard_bytes = 6 << 10,
      .memory_bytes = 1 << 30,
      .threads = 2,
      .part = 0,
      .parts = 1,
      .force = true,
      .on_progress = [&](const ConvertProgress& p) { wrote |= p.stage == ConvertProgress::Stage::kWriting; },
      .on_notice = [](const std::string&) {},
  });
  std::vector<Json> rejected;
  for (const RejectedFile& file : r.rejected) rejected.push_back(List(file.id, file.path, file.cause.empty()));
  Show("converted", wrote, r.unfinished_parts, r.fingerprint == Pack(scratch / "new.pack").fingerprint(), r.resumed,
       r.samples, r.fast_path, r.reencoded, r.class_count, r.labelled, r.shards, r.bytes > 0, rejected,
       r.labels_without_image, r.junk_files, r.other_files.size());
  Show("no source", Thrown([&] { Convert({.pack = scratch / "empty.pack"}); }));
}

// It needs a GPU to run, so it is only compiled and linked.
[[maybe_unused]] const void* Upload(const Batch& batch, cuda::Stream stream, ReaderOptions& options) {
  cuda::Uploader uploader(cuda::DeviceCount() - 1);
  options.allocator = uploader.allocator();
  cuda::PendingBatch pending = uploader.Upload(batch.views(), batch.labels(), batch.deferred_normalization());
  const cuda::DeviceBatch first = std::move(pending).On(stream), second = uploader.Upload(batch).On(stream);
  const cuda::DeviceImages& images = first.images();
  return images.bytes() + first.size() + first.views().size() > 0 ? images.data : second.labels();
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3) return 2;
  const fs::path golden = argv[1], scratch = argv[2];
  ShowPack(golden / "0.1.0/holes.pack", scratch);
  ShowPack(golden / "0.1.0/repaired.pack", scratch);
  const Pack plain(golden / "plain.pack");
  ShowOptions(plain);
  ShowControl(plain);
  ShowTransforms(plain);
  ShowDamage(golden, scratch);
  ShowConversion(golden, scratch);
  Show("no pack", Thrown([&] { Pack(scratch / "nowhere"); }));
  Show("text", IsUtf8("\xc3\xa9"), IsUtf8("\xff"), Printable("a\tb\xff"));
  static_assert(std::is_base_of_v<Error, cuda::DeviceError> && std::is_base_of_v<std::runtime_error, Error>);
}
