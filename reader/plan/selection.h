// The samples that a reader's options choose, with their labels, weights and buckets.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "format/index.h"
#include "reader/plan/plan.h"
#include "seekless/reader.h"

namespace seekless::reader {

// Immutable, so threads share it.
class Selection {
 public:
  // Throws UsageError for ids, classes or weights that do not fit the pack.
  Selection(Pack pack, const ReaderOptions& options);

  const Pack& pack() const { return pack_; }
  const format::Index& index() const { return pack_.index(); }
  Population population() const {
    return {index().record_bytes(), index().shard_starts(), positions_, weights_,      positions_.size(),
            index().group_starts(), index().ids(),          buckets_,   bucket_counts_};
  }
  const std::vector<uint32_t>& positions() const { return positions_; }
  const std::vector<std::string>& classes() const { return classes_; }
  uint64_t bytes() const { return bytes_; }
  uint64_t mean_record_bytes() const { return bytes_ / positions_.size(); }

  // The label that the record at a selected position is delivered with.
  int64_t Label(uint32_t position) const {
    const int32_t stored = index().labels()[position];
    return relabelled_.empty() || stored < 0 ? stored : relabelled_[stored];
  }

  // The place among the options' buckets of a selected record's. Without buckets, all have 0.
  size_t Bucket(uint32_t position) const { return buckets_.empty() ? 0 : buckets_[position]; }

  // Identify the choice in a saved state. Each is empty where the options choose nothing.
  const std::string& subset_digest() const { return subset_digest_; }
  const std::string& weights_digest() const { return weights_digest_; }
  const std::string& buckets_digest() const { return buckets_digest_; }

 private:
  void SelectIds(const std::vector<int64_t>& ids);
  void SelectClasses(const std::vector<std::string>& names);
  std::vector<double> WeightsByPosition(const std::vector<double>& given) const;
  std::vector<double> BalancingWeights() const;
  void SetWeights(const std::vector<double>& by_position);
  void SetBuckets(std::span<const Size> buckets);

  Pack pack_;
  std::vector<uint32_t> positions_;
  std::vector<std::string> classes_;
  std::vector<int32_t> relabelled_;
  std::vector<uint32_t> weights_;
  std::vector<uint16_t> buckets_;
  std::vector<uint32_t> bucket_counts_;
  uint64_t bytes_ = 0;
  std::string subset_digest_;
  std::string weights_digest_;
  std::string buckets_digest_;
};

}  // namespace seekless::reader
