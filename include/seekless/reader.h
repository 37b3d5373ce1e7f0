// Streams a pack as batches.
//
//   seekless::Reader reader(seekless::Pack("train.pack"), {.batch_size = 256, .transform = steps, .shuffle = true});
//   for (int epoch = 0; epoch < 90; ++epoch) {
//     reader.Start();
//     while (std::optional<seekless::Batch> batch = reader.Next()) Train(*batch);
//   }
#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "seekless/batch.h"
#include "seekless/pack.h"
#include "seekless/transforms.h"
#include "seekless/types.h"

namespace seekless {

namespace internal {
struct GivenOrder;
}

enum class OnDamage {
  kRaise,    // Next throws CorruptDataError
  kReplace,  // a good sample takes the place, with its own label and id; counted and warned about
};

// A process's place in a distributed job.
struct Placement {
  int rank = 0;
  int world_size = 1;
  int local_ranks = 1;  // the ranks on this machine, which share its cores and memory

  friend bool operator==(const Placement&, const Placement&) = default;
};

// Later releases add fields at the end.
struct ReaderOptions {
  size_t batch_size = 1;
  std::vector<Transform> transform;
  bool shuffle = false;
  uint64_t seed = 0;  // the same on every rank
  bool drop_last = false;
  Placement placement;
  int threads = 0;                  // 0: this rank's share of the usable cores
  uint64_t window_bytes = 1 << 30;  // how far shuffling mixes, and its memory; huge images get as much again
  std::optional<uint64_t>
      cache_bytes;  // how much of the pack to keep in the page cache; by default what memory can spare
  std::optional<std::vector<int64_t>> indices;      // distinct ids to read
  std::optional<std::vector<std::string>> classes;  // classes to read, relabelled from 0 in this order
  std::optional<std::vector<double>> weights;       // aligned with Pack::Ids, or by id; needs shuffle
  bool balance_classes = false;                     // weights that make every class equally frequent
  uint32_t repeats = 1;                             // differently augmented copies of each record read; needs shuffle
  bool decode = true;                               // false: batches hold the stored files
  bool channels_last = false;
  std::optional<DataType> dtype;     // replaces the floating-point type that the transform ends in
  bool defer_normalization = false;  // see Reader::deferred_normalization
  // Gives up exact pixels for speed on large JPEGs. They are decoded at 1/2, 1/4 or 1/8 of their size, where the first
  // resize then still shrinks them this many times. At least 1.
  std::optional<double> reducing_gap;
  OnDamage on_damage = OnDamage::kRaise;
  std::shared_ptr<BatchAllocator> allocator;           // by default, recycled ordinary memory
  std::function<void(const std::string&)> on_warning;  // called inside Reader's methods; by default, prints to stderr
  // The fields to deliver, and "path", "original_size" and "crop_top_left", which needs `buckets`. Masks, second images
  // and boxes follow the transform's geometry.
  std::vector<std::string> targets;
  bool stack = true;  // false: each image has memory of its own, so that their sizes may differ
  // Without shuffling, delivers by rising id and not in the stored order. From a slow disk, the records are first swept
  // into the page cache, and if they do not fit there, each costs a seek.
  bool by_id = false;
  bool whole_records = false;  // For Seekless itself: without decoding, each of a batch's files is its whole record.
  // Each image is resized to cover the one of these sizes that is nearest to its aspect ratio, and is cropped to it: at
  // random with `shuffle`, and otherwise in the centre. `transform` runs after that. A batch is of one bucket, so a few
  // are short, and `by_id` has no effect. Without decoding, the samples are only grouped.
  std::vector<Size> buckets;
  // Without it, images come as 8-bit RGB, and a deep one makes Next throw UsageError. Stored pixels can be cropped,
  // flipped, padded, resized, converted to floats and normalised. Those that share a batch must be of one PixelType.
  std::optional<PixelMode> pixels;
};

// Counted from the last Start.
struct ReaderStats {
  uint64_t images = 0;
  uint64_t bytes_read = 0;       // from wherever they came, for this epoch
  uint64_t cache_hit_bytes = 0;  // the part that the page cache held
  uint64_t replaced = 0;         // damaged samples
  uint64_t read_retries = 0;
  double seconds = 0;
  double wait_seconds = 0;  // that the trainer spent waiting for batches
  double images_per_second = 0;
  double bytes_per_second = 0;
  int threads = 0;
  std::string io_mode;  // "direct", "buffered", "cached", "network", "cache_dir", or several joined by '+'
  // "disk-bound", "network-bound", "decode-bound", "trainer-bound", or "unknown" before the first batch
  std::string verdict;
  std::string advice;                // the verdict and its remedy, in plain words
  uint64_t network_bytes = 0;        // the part of bytes_read that came from a URL or a Store
  uint64_t cache_dir_hit_bytes = 0;  // and the part that the cache folder held
  // "runs" for long reads. An order that jumps around is "scattered" where that is cheap. Otherwise it is "swept" into
  // a cache first, or "seeking" if it does not fit there.
  std::string reading;
};

// Use it from one thread at a time. It starts no thread before Start, and a forked child may use its copy.
class Reader {
 public:
  // Throws UsageError for options that cannot work with this pack.
  Reader(Pack pack, ReaderOptions options);
  Reader(Reader&&) noexcept;
  Reader& operator=(Reader&&) noexcept;
  ~Reader();

  // Begins next_epoch(), at the restored position if there is one. It abandons an epoch in progress.
  void Start();
  // For Seekless itself.
  void Start(const internal::GivenOrder& order);
  // The next batch, or nothing once the epoch has ended. Before Start, and after Stop or an exception, it and Wait
  // throw UsageError.
  std::optional<Batch> Next();
  // Whether Next would return at once, after waiting up to `timeout`. It lets a caller attend to signals.
  bool Wait(std::chrono::milliseconds timeout);
  // Abandons the epoch in progress, and frees the threads and the window. SaveState still gives its position, but
  // Start goes on to next_epoch().
  void Stop();

  // The batches that this rank gets in a whole epoch.
  size_t size() const;
  // The ids that the next Start will deliver on this rank, in order.
  std::vector<int64_t> Order() const;

  // The epoch in progress or just ended, and how many of its batches were handed over, restored ones included.
  uint64_t epoch() const;
  uint64_t step() const;
  // The epoch after epoch() if that one delivered a batch or ended, unless SetEpoch or LoadState came since.
  uint64_t next_epoch() const;
  // Chooses next_epoch(). Choosing the restored epoch keeps the restored position.
  void SetEpoch(uint64_t epoch);

  // Short JSON that restores the position on any rank, with any world size and batch size. A trainer that fetches ahead
  // passes the number of this epoch's batches that it has used, counted as step() is.
  std::string SaveState(std::optional<uint64_t> batches_consumed = std::nullopt) const;
  // Throws UsageError for a state of another pack, or of other settings that shape the plan.
  void LoadState(std::string_view state);

  // These abandon an epoch in progress, as Stop does.
  void SetPlacement(const Placement& placement);
  void SetTransform(const std::vector<Transform>& transform);

  // Equal on ranks whose plans fit together: it covers the pack, the plan's settings, the batch size and the world
  // size.
  std::string PlanSignature() const;

  // The samples that `indices` and `classes` select, in the stored order, and the labels that they get.
  std::vector<int64_t> SelectedIds() const;
  std::vector<int64_t> SelectedLabels() const;
  // The class names, by delivered label.
  const std::vector<std::string>& classes() const;
  // The type of the values in a batch.
  DataType dtype() const;
  // Whether the transform holds Views.
  bool has_views() const;
  // With defer_normalization, and where only ToTensor and Normalize end the transform, batches stay uint8 and this is
  // what remains to do for each view. Otherwise it is empty.
  std::span<const Normalization> deferred_normalization() const;

  ReaderStats Stats() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace seekless
