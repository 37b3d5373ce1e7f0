#include "maintain/verify/deep_check.h"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <cerrno>
#include <future>
#include <utility>

#include "image/codecs/orientation.h"
#include "image/decoder.h"
#include "image/jpeg/scan_walker.h"
#include "seekless/text.h"
#include "system/byte_budget.h"
#include "system/threads.h"

namespace seekless::maintain {
namespace {

constexpr const char* kThreadName = "seekless-verify";

class ImageChecker {
 public:
  ImageChecker(system::ByteBudget& budget, uint64_t most_kept_bytes)
      : budget_(budget), most_kept_bytes_(most_kept_bytes) {}

  // Empty for a sound image.
  std::string FaultOf(const format::Record& record) {
    uint64_t cost = 0;
    try {
      const format::Bytes file = record.File(file_);
      cost = image::Decoder::CostOfInspecting(file).bytes;
      if (cost <= most_kept_bytes_) return FaultOf(record, file, decoder_);
      const system::ByteBudget::Share share(budget_, cost);
      image::Decoder borrowed;
      return FaultOf(record, file, borrowed);
    } catch (const CorruptDataError& error) {
      return std::string("its image does not decode: ") + error.what();
    } catch (const std::bad_alloc&) {
      throw IoError(fmt::format("out of memory: decoding {} takes about {} MiB. Lower --threads",
                                Printable(record.path), (cost >> 20) + 1),
                    ENOMEM);
    }
  }

 private:
  std::string FaultOf(const format::Record& record, format::Bytes file, image::Decoder& decoder) {
    // Inspect decodes with the reference library, and gives only entry points that lead to the same pixels.
    const image::EncodedImage image = decoder.Inspect(file, entry_points_);
    if (image.codec != record.codec || image::OrientedSize(image.size, record.orientation) != record.size) {
      return "its image has another format or size than its record states";
    }
    if (!record.entry_points.empty() && !AreTrueEntryPoints(record.entry_points, image)) {
      return "its entry points do not fit its JPEG";
    }
    return {};
  }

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

  system::ByteBudget& budget_;
  uint64_t most_kept_bytes_;
  image::Decoder decoder_;
  image::ScanWalker walker_;
  std::vector<uint8_t> file_;
  std::vector<uint8_t> entry_points_;
};

}  // namespace

void DeepCheck::Add(const format::Record& record) {
  constexpr uint64_t kBatchBytesPerThread = 4 << 20;
  Waiting& copy = waiting_.emplace_back(Waiting{record,
                                                {record.path.begin(), record.path.end()},
                                                {record.entry_points.begin(), record.entry_points.end()},
                                                {record.data.begin(), record.data.end()}});
  copy.record.path = {copy.path.data(), copy.path.size()};
  copy.record.entry_points = copy.entry_points;
  copy.record.data = copy.data;
  waiting_bytes_ += format::EncodedBytes(record);
  if (waiting_bytes_ >= kBatchBytesPerThread * threads_) DecodeWaiting();
}

std::vector<Problem> DeepCheck::TakeProblems() {
  DecodeWaiting();
  AwaitDecoding();
  return std::exchange(problems_, {});
}

void DeepCheck::DecodeWaiting() {
  AwaitDecoding();
  decoding_ = system::StartTask({kThreadName}, [this, batch = std::exchange(waiting_, {})] { return Decode(batch); });
  waiting_bytes_ = 0;
}

void DeepCheck::AwaitDecoding() {
  if (!decoding_.valid()) return;
  for (Problem& problem : decoding_.get()) problems_.push_back(std::move(problem));
}

std::vector<Problem> DeepCheck::Decode(const std::vector<Waiting>& batch) const {
  std::vector<std::string> faults(batch.size());
  std::atomic<size_t> next = 0;
  // Half of the memory is what the threads keep, and half is lent to larger images.
  system::ByteBudget budget(memory_bytes_ / 2);
  const auto work = [&] {
    ImageChecker checker(budget, memory_bytes_ / 2 / threads_);
    for (size_t i = next++; i < batch.size(); i = next++) faults[i] = checker.FaultOf(batch[i].record);
  };
  std::vector<std::future<void>> workers(std::min<size_t>(threads_, batch.size()));
  for (std::future<void>& worker : workers) worker = system::StartTask({kThreadName, threads_, "--threads"}, work);
  for (std::future<void>& worker : workers) worker.get();

  std::vector<Problem> problems;
  for (size_t i = 0; i < faults.size(); ++i) {
    const format::Record& record = batch[i].record;
    if (!faults[i].empty()) problems.push_back({"image", "", faults[i], record.id, std::string(record.path)});
  }
  return problems;
}

}  // namespace seekless::maintain
