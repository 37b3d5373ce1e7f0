#include "maintain/verify/deep_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <utility>

#include "converter/json_text.h"
#include "format/fields.h"
#include "image/codecs/orientation.h"
#include "image/codecs/tiles.h"
#include "image/decoder.h"
#include "image/jpeg/scan_walker.h"
#include "maintain/problem_kind.h"
#include "seekless/internal/wording.h"
#include "seekless/text.h"

namespace seekless::maintain {

// One thread's scratch.
class DeepCheck::Checker {
 public:
  format::Bytes FileOf(const format::Record& record) { return record.File(file_); }

  std::string FaultOf(const format::Record& record, format::Bytes file) {
    // This decodes with the reference library, and gives only entry points that lead to the same pixels.
    const image::EncodedImage image = decoder_.Inspect(file, entry_points_, image::Proof::kAlways);
    if (image.codec != record.codec || image::OrientedSize(image.size, record.orientation) != record.size) {
      return "its image has another format or size than its record states";
    }
    if (!record.entry_points.empty() && !AreTrueEntryPoints(record.entry_points, image)) {
      return "its entry points do not fit its JPEG";
    }
    return {};
  }

  std::string FaultOfValue(const Field& field, format::Bytes value, Size size) {
    if (field.kind == FieldKind::kImage) {
      const format::Record image = format::ParseSecondImage(value, size);
      return FaultOf(image, FileOf(image));
    }
    if (field.kind == FieldKind::kMask) {
      tiles_.DecodeWhole(value, size, format::MaskPlanes(field), mask_);
      return {};
    }
    format::ParseValue(field, value);
    return field.kind == FieldKind::kJson ? converter::FaultOfJson(format::AsText(value)) : "";
  }

 private:
  bool AreTrueEntryPoints(format::Bytes stored, const image::EncodedImage& image) {
    const format::Bytes ours = image.entry_points;
    if (ours.empty()) return false;
    if (std::equal(stored.begin(), stored.end(), ours.begin(), ours.end())) return true;
    // Another writer may have spaced them otherwise.
    const image::Frame frame = image::ParseFrame(image.data).value();
    const image::EntryTable table(frame, stored);
    const std::span<const image::EntryPoint> mcus = walker_.Walk(frame);
    for (int row = 0; row < frame.mcu_rows(); ++row) {
      for (int column = 0; column < frame.mcu_columns(); column += table.spacing()) {
        if (table[table.IndexOf(row, column)] != mcus[row * frame.mcu_columns() + column]) return false;
      }
    }
    return true;
  }

  image::Decoder decoder_;
  image::ScanWalker walker_;
  image::TileDecoder tiles_;
  image::PlaneBuffer mask_;
  std::vector<uint8_t> file_;
  std::vector<uint8_t> entry_points_;
};

DeepCheck::DeepCheck(int threads, uint64_t memory_bytes, std::vector<Field> fields)
    : fields_(std::move(fields)),
      threads_(threads),
      kept_bytes_per_thread_(memory_bytes / 2 / threads),
      large_images_(memory_bytes / 2),
      pool_({"seekless-verify", threads, "threads"}) {}

DeepCheck::~DeepCheck() = default;

void DeepCheck::Add(const format::Record& record) {
  constexpr uint64_t kBatchBytesPerThread = 4 << 20;
  Sample& copy = waiting_.emplace_back(Sample{record,
                                              {record.path.begin(), record.path.end()},
                                              {record.entry_points.begin(), record.entry_points.end()},
                                              {record.data.begin(), record.data.end()},
                                              {record.column_values.begin(), record.column_values.end()},
                                              {record.other_values.begin(), record.other_values.end()}});
  copy.record.path = {copy.path.data(), copy.path.size()};
  copy.record.entry_points = copy.entry_points;
  copy.record.data = copy.data;
  copy.record.column_values = copy.column_values;
  copy.record.other_values = copy.other_values;
  waiting_bytes_ += format::EncodedBytes(record);
  if (waiting_bytes_ >= kBatchBytesPerThread * threads_) DecodeWaiting();
}

std::vector<Problem> DeepCheck::TakeProblems() {
  DecodeWaiting();
  AwaitDecoding();
  return std::exchange(problems_, {});
}

void DeepCheck::DecodeWaiting() {
  constexpr size_t kMostTasksPerThread = 64;  // tiny images share a task, so that the threads rarely meet at the pool
  AwaitDecoding();
  if (waiting_.empty()) return;
  checkers_.resize(std::clamp(waiting_.size(), checkers_.size(), threads_));
  pool_.GrowTo(checkers_.size());
  decoding_.swap(waiting_);
  waiting_bytes_ = 0;
  const size_t tasks = std::min(decoding_.size(), kMostTasksPerThread * threads_);
  pool_.Submit(tasks, [this, tasks](size_t task, int thread) {
    for (size_t i = task; i < decoding_.size(); i += tasks) Check(decoding_[i], checkers_[thread]);
  });
}

void DeepCheck::AwaitDecoding() {
  if (decoding_.empty()) return;
  pool_.CollectOldest();
  for (const Sample& sample : decoding_) {
    if (sample.fault.empty()) continue;
    problems_.push_back(
        {NameOf(ProblemKind::kImage), "", sample.fault, sample.record.id, std::string(sample.record.path)});
  }
  decoding_.clear();
}

void DeepCheck::Check(Sample& sample, std::unique_ptr<Checker>& checker) {
  system::ByteBudget::Share share(large_images_, 0);
  uint64_t cost = 0;
  const auto reserve = [&](uint64_t bytes) {
    const uint64_t held = cost > kept_bytes_per_thread_ ? cost : 0;
    cost += bytes;
    if (cost > kept_bytes_per_thread_) share.Grow(cost - held);
  };
  std::string part = "its image";
  try {
    if (!checker) checker = std::make_unique<Checker>();
    const format::Bytes file = checker->FileOf(sample.record);
    reserve(image::Decoder::CostOfInspecting(file).bytes);
    sample.fault = checker->FaultOf(sample.record, file);
    const Size size = sample.record.size;
    for (size_t number = 0; number < fields_.size() && sample.fault.empty(); ++number) {
      const Field& field = fields_[number];
      part = "its field " + field.name;
      const format::Bytes value = format::FindValue(fields_, number, sample.record);
      if (field.kind == FieldKind::kMask) reserve(format::MaskPlanes(field) * image::PixelsOf(size));
      if (field.kind == FieldKind::kImage) {
        reserve(image::Decoder::CostOfInspecting(checker->FileOf(format::ParseSecondImage(value, size))).bytes);
      }
      const std::string fault = checker->FaultOfValue(field, value, size);
      if (!fault.empty()) sample.fault = fmt::format("{}: {}", part, fault);
    }
  } catch (const CorruptDataError& error) {
    sample.fault = part + " does not decode: " + error.what();
  } catch (const std::bad_alloc&) {
    checker.reset();
    throw IoError(fmt::format("out of memory: decoding {} takes about {} MiB. Lower {}", Printable(sample.record.path),
                              (cost >> 20) + 1, internal::Option("threads")),
                  ENOMEM);
  }
  if (cost > kept_bytes_per_thread_) checker.reset();
}

}  // namespace seekless::maintain
