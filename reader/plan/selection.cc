#include "reader/plan/selection.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "seekless/internal/buckets.h"
#include "seekless/internal/wording.h"
#include "seekless/text.h"

namespace seekless::reader {
namespace {

std::string DigestOfArray(const std::vector<uint32_t>& values) {
  return format::DigestOf({reinterpret_cast<const uint8_t*>(values.data()), values.size() * sizeof(uint32_t)}).Hex();
}

// How often a weight differs from the one before it of the same class. Both are by position.
size_t ChangesWithinClasses(std::span<const double> weights, std::span<const int32_t> labels) {
  std::unordered_map<int32_t, double> previous;
  size_t changes = 0;
  for (size_t i = 0; i < weights.size(); ++i) {
    changes += std::exchange(previous.try_emplace(labels[i], weights[i]).first->second, weights[i]) != weights[i];
  }
  return changes;
}

// class_weights[dataset.targets] has the right length and the wrong order, and would silently balance nothing.
void RefuseStoredOrder(std::span<const double> given, std::span<const double> by_position,
                       std::span<const int32_t> labels) {
  constexpr size_t kChangesBeyondChance = 16;
  // Where most classes have one sample, any order looks like class weights.
  if (std::unordered_set(labels.begin(), labels.end()).size() > labels.size() / 2) return;
  if (given.size() != labels.size() || ChangesWithinClasses(given, labels) > 0) return;
  if (ChangesWithinClasses(by_position, labels) < kChangesBeyondChance) return;
  throw UsageError(std::string("weights follows the stored order, but must follow the ids") +
                   internal::wording.remedy(internal::Cause::kWeightsInStoredOrder));
}

}  // namespace

Selection::Selection(Pack pack, const ReaderOptions& options) : pack_(std::move(pack)), classes_(pack_.classes()) {
  if (options.indices) {
    SelectIds(*options.indices);
  } else {
    positions_.resize(index().size());
    std::iota(positions_.begin(), positions_.end(), 0);
  }
  if (options.classes) SelectClasses(*options.classes);
  if (positions_.empty()) {
    throw UsageError(
        fmt::format("{}: {}", Printable(pack_.path().native()),
                    index().size() == 0
                        ? "the pack is empty"
                        : "indices and classes select no sample. Check them against the pack's ids and class names"));
  }
  if (positions_.size() < index().size() || options.classes) {
    std::vector<uint32_t> choice = positions_;
    choice.insert(choice.end(), relabelled_.begin(), relabelled_.end());
    subset_digest_ = DigestOfArray(choice);
  }
  for (const uint32_t position : positions_) bytes_ += index().record_bytes()[position];
  if (options.weights) SetWeights(WeightsByPosition(*options.weights));
  if (options.balance_classes) SetWeights(BalancingWeights());
  if (!options.buckets.empty()) SetBuckets(options.buckets);
}

void Selection::SelectIds(const std::vector<int64_t>& ids) {
  for (const int64_t id : ids) positions_.push_back(index().PositionOf(id));
  std::sort(positions_.begin(), positions_.end());
  if (const auto twice = std::adjacent_find(positions_.begin(), positions_.end()); twice != positions_.end()) {
    throw UsageError(
        fmt::format("indices holds the id {} twice; use weights to draw a sample more often", index().ids()[*twice]));
  }
}

void Selection::SelectClasses(const std::vector<std::string>& names) {
  std::unordered_multimap<std::string_view, size_t> label_of;
  for (size_t label = 0; label < classes_.size(); ++label) label_of.emplace(classes_[label], label);
  relabelled_.assign(classes_.size(), -1);
  for (size_t i = 0; i < names.size(); ++i) {
    const auto found = label_of.find(names[i]);
    if (found == label_of.end()) {
      throw UsageError(fmt::format("{} has no class \"{}\"", Printable(pack_.path().native()), Printable(names[i])));
    }
    if (label_of.count(names[i]) > 1) {
      throw UsageError(fmt::format("{} has several classes called \"{}\"; use indices to select their samples",
                                   Printable(pack_.path().native()), Printable(names[i])));
    }
    if (relabelled_[found->second] >= 0)
      throw UsageError(fmt::format("classes names \"{}\" twice", Printable(names[i])));
    relabelled_[found->second] = static_cast<int32_t>(i);
  }
  classes_ = names;
  std::erase_if(positions_, [this](uint32_t position) { return Label(position) < 0; });
}

std::vector<double> Selection::WeightsByPosition(const std::vector<double>& given) const {
  const uint32_t id_count = index().manifest().description.id_count;
  if (given.size() != index().size() && given.size() != id_count) {
    throw UsageError(fmt::format("weights has {} values, but needs one for each of the pack's {} ids, in rising order",
                                 given.size(), index().size()));
  }
  std::vector<double> by_position(index().size());
  const std::vector<int64_t> ids = pack_.Ids();
  for (size_t i = 0; i < ids.size(); ++i) {
    const double weight = given[given.size() == id_count ? ids[i] : i];
    if (!std::isfinite(weight) || weight < 0) {
      throw UsageError(
          fmt::format("the weight of sample {} is {}; it must be finite and not negative", ids[i], weight));
    }
    by_position[index().PositionOf(ids[i])] = weight;
  }
  RefuseStoredOrder(given, by_position, index().labels());
  return by_position;
}

std::vector<double> Selection::BalancingWeights() const {
  std::vector<double> counts(classes_.size());
  for (const uint32_t position : positions_) {
    if (Label(position) < 0) throw UsageError("classes cannot be balanced: the pack has samples without a label");
    ++counts[Label(position)];
  }
  std::vector<double> by_position(index().size());
  for (const uint32_t position : positions_) by_position[position] = 1 / counts[Label(position)];
  return by_position;
}

// Whole numbers make the plan the same on every machine.
void Selection::SetWeights(const std::vector<double>& by_position) {
  double largest = 0;
  for (const uint32_t position : positions_) largest = std::max(largest, by_position[position]);
  if (largest == 0) throw UsageError("the weight of every selected sample is zero");
  weights_.assign(index().size(), 0);
  for (const uint32_t position : positions_) {
    weights_[position] = static_cast<uint32_t>(std::ceil(by_position[position] / largest * UINT32_MAX));
  }
  weights_digest_ = DigestOfArray(weights_);
}

void Selection::SetBuckets(std::span<const Size> buckets) {
  buckets_.reserve(index().size());
  for (uint32_t shard = 0; shard < index().manifest().shards.size(); ++shard) {
    for (const format::Details& image : index().ReadDetails(shard)) {
      buckets_.push_back(internal::NearestBucket(buckets, image.size));
    }
  }
  bucket_counts_.resize(buckets.size());
  for (const uint32_t position : positions_) ++bucket_counts_[buckets_[position]];
  // Only the aspect ratios shape the plan, so a job may go on at another resolution.
  std::vector<uint32_t> ratios;
  for (const Size bucket : buckets) {
    const int divisor = std::gcd(bucket.width, bucket.height);
    ratios.push_back(bucket.height / divisor);
    ratios.push_back(bucket.width / divisor);
  }
  buckets_digest_ = DigestOfArray(ratios);
}

}  // namespace seekless::reader
