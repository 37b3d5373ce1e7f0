#include "seekless/convert.h"

#include <nanobind/stl/string.h>

#include <chrono>
#include <cstring>

#include "common.h"
#include "seekless/internal/sample_stream.h"

namespace nb = nanobind;

namespace seekless::python {
namespace {

std::string StringOf(nb::handle bytes) {
  const auto own = nb::cast<nb::bytes>(bytes);
  return {own.c_str(), own.size()};
}

// Takes the GIL once for each chunk of about a megabyte, and not for each sample.
class ChunkedSamples final : public internal::SampleStream {
 public:
  explicit ChunkedSamples(nb::handle stream) : stream_(stream) {}

  void Expect(const std::vector<std::string>& classes) override {
    const GilHeld gil;
    nb::list names;
    for (const std::string& name : classes) names.append(NameToPython(name));
    stream_.attr("expect")(names);
  }

  void Start(uint64_t saved) override {
    const GilHeld gil;
    stream_.attr("start")(saved);
  }

 private:
  void Read(std::span<uint8_t> out) override {
    while (!out.empty()) {
      if (rest_.empty()) {
        const GilHeld gil;
        chunk_ = nb::cast<nb::bytes>(stream_.attr("read")());
        rest_ = {chunk_.c_str(), chunk_.size()};
      }
      const size_t count = std::min(out.size(), rest_.size());
      std::memcpy(out.data(), rest_.data(), count);
      out = out.subspan(count);
      rest_.remove_prefix(count);
    }
  }

  nb::handle stream_;
  nb::bytes chunk_;
  std::string_view rest_;
};

ConvertOptions ConvertOptionsOf(const nb::kwargs& given) {
  ConvertOptions options;
  const auto take = [&]<typename T>(const char* name, T& value) { value = nb::cast<T>(given[name]); };
  for (const nb::handle path : given["sources"]) options.sources.emplace_back(StringOf(path));
  for (const nb::handle path : given["coco"]) options.coco.emplace_back(StringOf(path));
  for (const nb::handle name : given["class_names"]) options.class_names.push_back(StringOf(name));
  for (const nb::handle field : given["fields"])
    options.fields.push_back({StringOf(field[0]), FieldKindNamed(StringOf(field[1])).value(), StringOf(field[2])});
  options.pack = StringOf(given["pack"]);
  options.classes = StringOf(given["classes"]);
  options.labels = StringOf(given["labels"]);
  options.images = StringOf(given["images"]);
  options.image_column = StringOf(given["image_column"]);
  options.label_column = StringOf(given["label_column"]);
  options.label_numbers = StringOf(given["label_numbers"]);
  options.encoding = StringOf(given["encoding"]);
  options.yolo = StringOf(given["yolo"]);
  options.boxes_on = StringOf(given["boxes_on"]);
  take("accept_layout", options.accept_layout);
  take("max_short_side", options.max_short_side);
  take("quality", options.quality);
  take("tile", options.tile);
  take("rewrite_jpegs", options.rewrite_jpegs);
  take("exif_rotate", options.exif_rotate);
  take("keep_order", options.keep_order);
  take("seed", options.seed);
  take("shard_bytes", options.shard_bytes);
  take("memory_bytes", options.memory_bytes);
  take("threads", options.threads);
  take("part", options.part);
  take("parts", options.parts);
  take("force", options.force);
  take("append", options.append);
  return options;
}

nb::tuple ConvertForPython(nb::handle stream, nb::handle on_progress, nb::handle on_notice, const nb::kwargs& given) {
  using Clock = std::chrono::steady_clock;
  ConvertOptions options = ConvertOptionsOf(given);
  options.on_notice = [&](const std::string& notice) {
    const GilHeld gil;
    on_notice(NameToPython(notice));
  };
  // Running Python code also lets it raise KeyboardInterrupt.
  options.on_progress = [&, stage = -1, next = Clock::now()](const ConvertProgress& progress) mutable {
    if (std::exchange(stage, static_cast<int>(progress.stage)) == static_cast<int>(progress.stage) &&
        Clock::now() < next)
      return;
    const GilHeld gil;
    on_progress(stage, progress.images, progress.bytes, progress.total_bytes);
    next = Clock::now() + std::chrono::milliseconds(100);
  };
  if (!stream.is_none()) {
    auto samples = std::make_shared<ChunkedSamples>(stream);
    samples->on_notice = options.on_notice;
    options.samples = std::move(samples);
  }
  const ConvertResult result = WithoutGil([&] { return Convert(options); });
  nb::list left_out;
  for (const RejectedFile& file : result.rejected)
    left_out.append(nb::make_tuple(file.id, NameToPython(file.path), NameToPython(file.cause)));
  return nb::make_tuple(result.samples, result.appended, result.passed_over, result.unfinished_parts, left_out);
}

nb::bytes FileOfPixels(const nb::ndarray<nb::ro, nb::c_contig, nb::device::cpu>& pixels, const std::string& dtype) {
  const std::vector<uint8_t> file = WithoutGil([&] {
    const auto* const data = static_cast<const uint8_t*>(pixels.data());
    return EncodePixels(
        {dtype, {pixels.shape_ptr(), pixels.shape_ptr() + pixels.ndim()}, {data, data + pixels.nbytes()}});
  });
  return nb::bytes(file.data(), file.size());
}

}  // namespace

void BindConvert(nb::module_& m) {
  m.def("convert", &ConvertForPython, nb::arg("stream").none(), nb::arg("on_progress"), nb::arg("on_notice"),
        nb::arg("options"));
  m.def("encode_pixels", &FileOfPixels);
}

}  // namespace seekless::python
