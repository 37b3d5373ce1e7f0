#include "format/joined_index.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <string>
#include <utility>

#include "format/fields.h"
#include "format/joined_names.h"
#include "format/joined_volume.h"

namespace seekless::format {
namespace {

using Packs = std::vector<std::shared_ptr<const Index>>;

// Makes `joined` stand for `other` too, or says what differs.
std::string MergeField(Field& joined, const Field& other, const Index& pack) {
  if (joined.kind != other.kind) {
    return fmt::format("it is of the kind {}, not {}", FieldKindName(other.kind), FieldKindName(joined.kind));
  }
  if (joined.kind == FieldKind::kTags) {
    JoinNames(joined.names, other.names, Printable(pack.path().native()));
    joined.shape = {std::ssize(joined.names)};
  } else if (joined.kind == FieldKind::kBoxes) {
    joined.names.resize(std::max(joined.names.size(), other.names.size()));
    for (size_t label = 0; label < other.names.size(); ++label) {
      std::string& name = joined.names[label];
      if (name.empty()) name = other.names[label];
      if (other.names[label].empty() || Composed(name) == Composed(other.names[label])) continue;
      return fmt::format("its label {} is \"{}\", not \"{}\"", label, Printable(other.names[label]), Printable(name));
    }
  } else if (HoldsArraysLike(joined, other.dtype, other.shape)) {
    if (joined.shape != other.shape) AllowAnyShape(joined);
  } else if (joined.dtype != other.dtype || joined.shape != other.shape) {
    return fmt::format("it holds {} [{}], not {} [{}]", other.dtype, fmt::join(other.shape, ", "), joined.dtype,
                       fmt::join(joined.shape, ", "));
  } else if (!std::ranges::equal(joined.names, other.names, {}, Composed, Composed)) {
    return Printable(
        fmt::format("its columns are {}, not {}", fmt::join(other.names, ","), fmt::join(joined.names, ",")));
  }
  return {};
}

// Throws UsageError unless every pack has it, and alike.
Field JoinField(const Packs& packs, std::string_view name) {
  const auto field_of = [&](const Index& pack) { return pack.manifest().description.fields[pack.NumberOfField(name)]; };
  Field joined = field_of(*packs.front());
  for (const auto& pack : packs) {
    const std::string difference = MergeField(joined, field_of(*pack), *pack);
    if (difference.empty()) continue;
    throw UsageError(fmt::format("the field \"{}\" of {} differs from that of the packs before it: {}", joined.name,
                                 Printable(pack->path().native()), difference));
  }
  return joined;
}

Manifest JoinManifests(const Packs& packs) {
  Manifest joined;
  Description& description = joined.description;
  for (const auto& pack : packs) {
    const Manifest& manifest = pack->manifest();
    if (uint64_t{description.id_count} + manifest.description.id_count > kMaxIds) {
      throw UsageError("together, the packs have more than 2^31 - 1 ids");
    }
    description.id_count += manifest.description.id_count;
    description.shard_count += manifest.description.shard_count;
    description.packing.keep_order |= manifest.description.packing.keep_order;
    description.packing.tile |= manifest.description.packing.tile;
    JoinNames(description.classes, manifest.description.classes, Printable(pack->path().native()));
    joined.shards.insert(joined.shards.end(), manifest.shards.begin(), manifest.shards.end());
    joined.indexed_holes += manifest.description.id_count - pack->size();
  }
  for (const Field& field : packs.front()->manifest().description.fields) {
    try {
      description.fields.push_back(JoinField(packs, field.name));
    } catch (const UsageError&) {
      // Whoever asks for this field is told.
    }
  }
  return joined;
}

class JoinedIndex final : public Index {
 public:
  explicit JoinedIndex(const Packs& packs) : Index(JoinManifests(packs), JoinVolumes(packs)), packs_(packs) {
    std::vector<std::string> classes;
    uint32_t first_id = 0;
    group_starts_.clear();
    for (const auto& pack : packs) {
      const Description& description = pack->manifest().description;
      const auto first_shard = static_cast<uint32_t>(shard_starts_.size() - 1);
      const Part& part =
          parts_.emplace_back(Part{pack.get(), first_id, first_shard, size(),
                                   JoinNames(classes, description.classes, Printable(pack->path().native())),
                                   FieldValues(manifest().description.fields, description.fields)});
      for (const uint32_t shard : pack->group_starts()) group_starts_.push_back(first_shard + shard);
      for (const uint32_t end : pack->shard_starts().subspan(1)) shard_starts_.push_back(part.first_position + end);
      for (uint32_t position = 0; position < pack->size(); ++position) {
        AddLocation(part.Renumbered(pack->location(position)));
      }
      first_id += description.id_count;
    }
  }

  Path ShardPath(uint32_t shard) const override {
    const Part& part = PartWith(&Part::first_shard, shard);
    return part.index->ShardPath(shard - part.first_shard);
  }
  std::vector<Details> ReadDetails(uint32_t shard) const override {
    const Part& part = PartWith(&Part::first_shard, shard);
    return part.index->ReadDetails(shard - part.first_shard);
  }
  void ForEachHole(const HoleVisitor& visit) const override {
    for (const Part& part : parts_) part.index->ForEachHole([&](const Hole& hole) { visit(part.Renumbered(hole)); });
  }
  Record ParseWith(BodyCheck check, uint32_t position, Bytes bytes) const override {
    const Part& part = PartWith(&Part::first_position, position);
    return part.Renumbered(part.index->ParseWith(check, position - part.first_position, bytes));
  }
  const Digest& LineageAt(uint32_t position) const override {
    const Part& part = PartWith(&Part::first_position, position);
    return part.index->LineageAt(position - part.first_position);
  }
  const FieldValues& ValuesOf(uint32_t id) const override { return PartWith(&Part::first_id, id).values; }
  size_t NumberOfField(std::string_view name) const override {
    if (!FindField(manifest().description.fields, name)) JoinField(packs_, name);  // for its refusal
    return Index::NumberOfField(name);
  }
  // It gives the id in the damaged pack, as verify-shards will.
  CorruptDataError Damage(uint32_t position, std::string_view cause) const override {
    const Part& part = PartWith(&Part::first_position, position);
    return part.index->Damage(position - part.first_position, cause);
  }

 private:
  struct Part {
    const Index* index;
    uint32_t first_id;
    uint32_t first_shard;
    uint32_t first_position;
    std::vector<int32_t> labels;  // by the part's own
    FieldValues values;

    template <typename Sample>
    Sample Renumbered(Sample sample) const {
      sample.id += first_id;
      if (sample.label >= 0) sample.label = labels[sample.label];
      return sample;
    }
  };

  const Part& PartWith(uint32_t Part::*first, uint32_t number) const {
    return *(std::partition_point(parts_.begin(), parts_.end(), [&](const Part& p) { return p.*first <= number; }) - 1);
  }

  Packs packs_;
  std::vector<Part> parts_;
};

}  // namespace

std::shared_ptr<const Index> JoinIndexes(const Packs& packs) {
  if (packs.empty()) throw UsageError("the list of packs is empty");
  return packs.size() == 1 ? packs.front() : std::make_shared<JoinedIndex>(packs);
}

}  // namespace seekless::format
