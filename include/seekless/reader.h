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
  kRaise,  // Next throws CorruptDataError.
  // A good sample takes the damaged one's place, with its own label and id. That is counted, and warned about.
  kReplace,
};

// A process's place in a distributed job.
struct Placement {
  int rank = 0;
  int world_size = 1;
  int local_ranks = 1;  // This many ranks share this machine's cores and memory.

  friend bool operator==(const Placement&, const Placement&) = default;
};

// Set the members by name, since later releases may add more. docs/reference/loaders.md says more about most of them.
struct ReaderOptions {
  size_t batch_size = 1;
  std::vector<Transform> transform;
  bool shuffle = false;
  uint64_t seed = 0;  // Every rank must get the same seed.
  bool drop_last = false;
  Placement placement;
  // This many threads decode. With 0, there is one for each core in this rank's share of the machine.
  int threads = 0;
  // Shuffling mixes this many bytes of records, which it holds in memory. Decoding very large images may take as much
  // memory again.
  uint64_t window_bytes = 1 << 30;
  // This much of the pack is kept in the page cache. The default is what the machine's memory can spare.
  std::optional<uint64_t> cache_bytes;
  // Reads only the samples with these ids, which must be distinct.
  std::optional<std::vector<int64_t>> indices;
  // Reads only the classes with these names, and labels them from 0 in this order.
  std::optional<std::vector<std::string>> classes;
  // Draws each sample as often as its weight says. Give them in the order of Pack::Ids, or indexed by id. This needs
  // `shuffle`.
  std::optional<std::vector<double>> weights;
  bool balance_classes = false;  // Sets weights that make every class equally frequent.
  // Delivers each record that is read this many times, with different augmentations. This needs `shuffle`.
  uint32_t repeats = 1;
  bool decode = true;  // If this is false, batches hold the stored files in place of pixels.
  bool channels_last = false;
  std::optional<DataType> dtype;  // Replaces the floating-point type that the transform ends in.
  // Leaves a final ToTensor and Normalize to the caller, as Reader::deferred_normalization explains.
  bool defer_normalization = false;
  // Gives up exact pixels for speed. A large JPEG is decoded at 1/2, 1/4 or 1/8 of its size, provided that the first
  // resize still has to shrink it by this factor, which must be at least 1.
  std::optional<double> reducing_gap;
  OnDamage on_damage = OnDamage::kRaise;
  // Provides the batches' memory. By default, ordinary memory is used and recycled.
  std::shared_ptr<BatchAllocator> allocator;
  // It is called from inside Reader's methods. By default, warnings are printed to stderr.
  std::function<void(const std::string&)> on_warning;
  // Names the fields to deliver. It may also name "path", "original_size" and, with `buckets`, "crop_top_left". Masks,
  // second images and boxes are moved as the transform moves the image.
  std::vector<std::string> targets;
  // If this is false, each image has memory of its own, so that their sizes may differ.
  bool stack = true;
  // Without `shuffle`, delivers the samples by rising id and not in the stored order. From a slow disk, the records are
  // first read into the page cache. If they do not fit there, each costs a seek.
  bool by_id = false;
  // For Seekless itself. If `decode` is false, each of a batch's files is then its whole record.
  bool whole_records = false;
  // Each image is resized to cover the one of these sizes that is nearest to its aspect ratio, and is cropped to it: at
  // random with `shuffle`, and otherwise in the centre. `transform` runs after that. A batch is of one bucket, so a few
  // are short, and `by_id` has no effect. Without decoding, the samples are only grouped.
  std::vector<Size> buckets;
  // If this is unset, images come as 8-bit RGB, and a deep one makes Next throw UsageError. Stored pixels can be
  // cropped, flipped, padded, resized, converted to floats and normalised. Images that share a batch must have one
  // PixelType.
  std::optional<PixelMode> pixels;
};

// Everything here is counted from the last Start.
struct ReaderStats {
  uint64_t images = 0;
  // This counts all reads, whether a disk, a cache or a server answered them.
  uint64_t bytes_read = 0;
  uint64_t cache_hit_bytes = 0;  // This many of `bytes_read` came from the page cache.
  uint64_t replaced = 0;         // This many damaged samples were replaced.
  uint64_t read_retries = 0;
  double seconds = 0;
  double wait_seconds = 0;  // The trainer spent this long waiting for batches.
  double images_per_second = 0;
  double bytes_per_second = 0;
  int threads = 0;
  // Says how the bytes were read: "direct", "buffered", "cached", "network", "cache_dir", or several joined by '+'.
  std::string io_mode;
  // Names the limit: "disk-bound", "network-bound", "decode-bound" or "trainer-bound". It is "unknown" before the first
  // batch.
  std::string verdict;
  std::string advice;                // Gives the verdict and its remedy in plain words.
  uint64_t network_bytes = 0;        // This many of `bytes_read` came from a URL or a Store.
  uint64_t cache_dir_hit_bytes = 0;  // This many of `bytes_read` came from the cache folder.
  // It is "runs" if the pack is read in long runs. For an order that jumps around the pack, it is "scattered" where
  // small reads are cheap, "swept" where the records are first read into a cache, and "seeking" where they do not fit.
  std::string reading;
};

// Reads epochs of a pack, and decodes them on its own threads. Use it from one thread at a time. It starts no thread
// before Start, and a forked child may use its copy.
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
  // Returns the next batch, or nothing once the epoch has ended. Next and Wait throw UsageError if no epoch is in
  // progress, which is so before Start, and after Stop or an exception.
  std::optional<Batch> Next();
  // Waits up to `timeout`, and returns whether Next would now return at once. It lets a caller attend to signals.
  bool Wait(std::chrono::milliseconds timeout);
  // Abandons the epoch in progress, and frees the threads and the window. SaveState still gives its position, but
  // Start goes on to next_epoch().
  void Stop();

  // Returns the number of batches that this rank gets in a whole epoch.
  size_t size() const;
  // Returns the ids that this rank will get after the next Start, in order.
  std::vector<int64_t> Order() const;

  // These return the epoch that is in progress or has just ended, and how many of its batches were handed over. Batches
  // before a restored position count too.
  uint64_t epoch() const;
  uint64_t step() const;
  // Returns the epoch that Start will begin. That is epoch() + 1 once epoch() has delivered a batch or ended, unless
  // SetEpoch or LoadState has chosen another.
  uint64_t next_epoch() const;
  // Chooses next_epoch(). Choosing the restored epoch keeps the restored position.
  void SetEpoch(uint64_t epoch);

  // Returns short JSON that restores the position on any rank, with any world size and batch size. A trainer that
  // fetches ahead passes the number of this epoch's batches that it has used, counted as step() is.
  std::string SaveState(std::optional<uint64_t> batches_consumed = std::nullopt) const;
  // Restores a position. Throws UsageError if the state is of another pack, or of settings that give another order.
  void LoadState(std::string_view state);

  // These abandon an epoch in progress, as Stop does.
  void SetPlacement(const Placement& placement);
  void SetTransform(const std::vector<Transform>& transform);

  // Returns text that all ranks must agree on, or they would repeat some samples and miss others. It covers the pack,
  // the settings that decide the order, the batch size and the world size.
  std::string PlanSignature() const;

  // These return the samples that `indices` and `classes` select, in the stored order, and the labels that they get.
  std::vector<int64_t> SelectedIds() const;
  std::vector<int64_t> SelectedLabels() const;
  // Returns the class names, indexed by the labels that batches have.
  const std::vector<std::string>& classes() const;
  // Returns the type of the pixel values in a batch.
  DataType dtype() const;
  // Returns whether the transform holds Views.
  bool has_views() const;
  // If defer_normalization is set and the transform ends in ToTensor and Normalize, batches stay uint8, and this
  // returns what remains to be done to each view. Otherwise it is empty.
  std::span<const Normalization> deferred_normalization() const;

  ReaderStats Stats() const;

 private:
  class Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace seekless
