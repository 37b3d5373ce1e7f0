#include "format/manifest.h"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>

#include "format/fields.h"
#include "format/json.h"
#include "format/limits.h"
#include "format/naming_file.h"
#include "seekless/text.h"

namespace seekless::format {
namespace {

// In every version, the manifest starts with this text and the digest of all the bytes that follow the digest.
constexpr std::string_view kChecksumPrefix = "{\n  \"checksum\": \"";
constexpr size_t kChecksumDigits = 32;
constexpr size_t kChecksummedFrom = kChecksumPrefix.size() + kChecksumDigits;

// The features that a manifest can require. The first three are names of its members too.
constexpr const char* kIndexedHoles = "indexed_holes";
constexpr const char* kFieldsFeature = "fields";
constexpr const char* kAppends = "appends";
constexpr const char* kTilesFeature = "tiles";
constexpr const char* kArrayShapesFeature = "array_shapes";

std::string ManifestChecksum(std::string_view text) { return DigestOf(AsBytes(text.substr(kChecksummedFrom))).Hex(); }

bool HasForm(std::string_view name, std::string_view prefix, size_t digits, std::string_view suffix = ".bin") {
  return name.starts_with(prefix) && name.ends_with(suffix) && name.size() == prefix.size() + digits + suffix.size() &&
         name.find_first_not_of("0123456789abcdef", prefix.size()) == prefix.size() + digits;
}

bool Requires(const Json& json, const char* feature) {
  const Json& required = Member(json, "requires");
  return std::find(required.begin(), required.end(), feature) != required.end();
}

void PutIdentity(const Description& description, Json& json) {
  json["format"] = "seekless";
  json["version"] = kVersion;
  json["requires"] = Json::array();
  json["lineage"] = description.lineage.Hex();
  json["id_count"] = description.id_count;
  json["shard_count"] = description.shard_count;
  const Packing& packing = description.packing;
  json["packing"] = {{"seed", packing.seed},
                     {"shard_bytes", packing.shard_bytes},
                     {"keep_order", packing.keep_order},
                     {"exif_rotate", packing.exif_rotate},
                     {"max_short_side", packing.max_short_side},
                     {"quality", packing.quality},
                     {"encoder", BytesToJson(packing.encoder)}};
  if (packing.tile) json["requires"].push_back(kTilesFeature);
  if (packing.rewrite_jpegs) json["packing"]["rewrite_jpegs"] = true;
  if (!packing.images.empty()) json["packing"]["images"] = BytesToJson(packing.images);
  if (!packing.image_column.empty()) json["packing"]["image_column"] = BytesToJson(packing.image_column);
}

void PutFieldList(const Description& description, Json& json) {
  if (description.fields.empty()) return;
  json["requires"].push_back(kFieldsFeature);
  if (!std::ranges::all_of(description.fields, HasOneShape)) json["requires"].push_back(kArrayShapesFeature);
  for (const Field& field : description.fields) {
    Json names = Json::array();
    for (const std::string& name : field.names) names.push_back(BytesToJson(name));
    json[kFieldsFeature].push_back({{"name", field.name},
                                    {"kind", FieldKindName(field.kind)},
                                    {"dtype", field.dtype},
                                    {"shape", field.shape},
                                    {"from", BytesToJson(field.from)},
                                    {"names", std::move(names)}});
  }
}

std::vector<Field> GetFieldList(const Json& json) {
  std::vector<Field> fields;
  for (const Json& entry : ArrayMember(json, kFieldsFeature, kMaxFields)) {
    const std::string kind_name = JsonToBytes(Member(entry, "kind"));
    const std::optional<FieldKind> kind = FieldKindNamed(kind_name);
    if (!kind) throw UnsupportedError(fmt::format("the kind of field \"{}\" is unknown", Printable(kind_name)));
    Field& field = fields.emplace_back(Field{.name = JsonToBytes(Member(entry, "name")),
                                             .kind = *kind,
                                             .dtype = JsonToBytes(Member(entry, "dtype")),
                                             .from = JsonToBytes(Member(entry, "from"))});
    for (const Json& name : ArrayMember(entry, "names", kMaxFieldNames)) field.names.push_back(JsonToBytes(name));
    for (const Json& length : ArrayMember(entry, "shape", kMaxArrayAxes)) {
      const bool is_length =
          length.is_number_unsigned() ? length.get<uint64_t>() <= kMaxFileBytes : length == kAnyLength;
      field.shape.push_back(is_length ? length.get<int64_t>() : INT64_MAX);  // which FaultOfFields refuses
    }
  }
  if (const std::string fault = FaultOfFields(fields); !fault.empty()) throw CorruptDataError(fault);
  return fields;
}

void PutAppends(const Description& description, Json& json) {
  if (description.appends.empty()) return;
  json["requires"].push_back(kAppends);
  for (const Append& append : description.appends) {
    json[kAppends].push_back({{"shard_count", append.shard_count},
                              {"id_count", append.id_count},
                              {"class_count", append.class_count},
                              {"name_counts", append.name_counts},
                              {"addition", append.addition.Hex()}});
  }
}

std::vector<Append> GetAppends(const Json& json, const Description& description) {
  std::vector<Append> appends;
  for (const Json& entry : ArrayMember(json, kAppends, kMaxShards)) {
    Append append{static_cast<uint32_t>(UnsignedMember(entry, "shard_count", description.shard_count)),
                  static_cast<uint32_t>(UnsignedMember(entry, "id_count", description.id_count)),
                  static_cast<uint32_t>(UnsignedMember(entry, "class_count", description.classes.size()))};
    append.addition = DigestMember(entry, "addition");
    for (const Json& count : ArrayMember(entry, "name_counts", description.fields.size())) {
      const size_t most = description.fields[append.name_counts.size()].names.size();
      if (count.is_number_unsigned() && count.get<uint64_t>() <= most) append.name_counts.push_back(count);
    }
    if (append.name_counts.size() != description.fields.size() || append.shard_count == description.shard_count ||
        append.shard_count <= (appends.empty() ? 0 : appends.back().shard_count)) {
      throw CorruptDataError("an entry of \"appends\" is out of range");
    }
    appends.push_back(std::move(append));
  }
  return appends;
}

Digest FingerprintOf(std::span<const ShardSummary> shards) {
  Digester digester;
  for (const ShardSummary& shard : shards) digester.Update(shard.digest.bytes);
  return digester.Finish();
}

std::string TextIfAny(const Json& object, const char* key) {
  return object.contains(key) ? JsonToBytes(Member(object, key)) : "";
}

void PutClasses(const Description& description, Json& json) {
  Json& classes = json["classes"] = Json::array();
  for (const std::string& name : description.classes) classes.push_back(BytesToJson(name));
}

Description GetDescription(const Json& json) {
  if (Member(json, "format") != "seekless") throw CorruptDataError("it does not describe a Seekless pack");
  const uint64_t version = UnsignedMember(json, "version");
  CheckVersion(version);
  for (const Json& feature : ArrayMember(json, "requires", SIZE_MAX)) {
    if (feature == kIndexedHoles || feature == kFieldsFeature || feature == kAppends || feature == kTilesFeature ||
        feature == kArrayShapesFeature)
      continue;
    throw UnsupportedError(fmt::format("the required feature \"{}\" is unknown", Printable(JsonToBytes(feature))));
  }

  Description description;
  description.lineage = DigestMember(json, "lineage");
  description.id_count = UnsignedMember(json, "id_count", kMaxIds);
  description.shard_count = UnsignedMember(json, "shard_count", kMaxShards);
  for (const Json& name : ArrayMember(json, "classes", kMaxClasses)) description.classes.push_back(JsonToBytes(name));
  const Json& packing = Member(json, "packing");
  description.packing = {UnsignedMember(packing, "seed"),
                         UnsignedMember(packing, "shard_bytes"),
                         BoolMember(packing, "keep_order"),
                         BoolMember(packing, "exif_rotate"),
                         static_cast<uint32_t>(UnsignedMember(packing, "max_short_side", kMaxSide)),
                         static_cast<uint32_t>(UnsignedMember(packing, "quality", 100)),
                         JsonToBytes(Member(packing, "encoder")),
                         packing.contains("rewrite_jpegs") && BoolMember(packing, "rewrite_jpegs"),
                         TextIfAny(packing, "images"),
                         TextIfAny(packing, "image_column"),
                         Requires(json, kTilesFeature)};
  if (Requires(json, kFieldsFeature)) description.fields = GetFieldList(json);
  if (Requires(json, kAppends)) description.appends = GetAppends(json, description);
  return description;
}

Hole GetHole(const Json& json, const Description& description) {
  Hole hole{static_cast<uint32_t>(UnsignedMember(json, "id", kMaxIds)), -1, JsonToBytes(Member(json, "path")),
            JsonToBytes(Member(json, "cause"))};
  if (!Member(json, "label").is_null()) hole.label = static_cast<int32_t>(UnsignedMember(json, "label", kMaxClasses));
  if (const auto lost = json.find("lost"); lost != json.end()) {
    hole.lost =
        LostRecord{UnsignedMember(*lost, "offset"), static_cast<uint32_t>(UnsignedMember(*lost, "bytes", UINT32_MAX)),
                   UnsignedMember(*lost, "checksum")};
  }
  if (hole.id >= description.id_count || hole.label >= std::ssize(description.classes) ||
      hole.path.size() > kMaxPathBytes || hole.cause.size() > kMaxCauseBytes) {
    throw CorruptDataError("an entry of \"left_out\" is out of range");
  }
  return hole;
}

void PutHoles(const Manifest& manifest, Json& json) {
  if (manifest.indexed_holes == 0) {
    json["left_out"] = Json::array();
    return;
  }
  json["requires"].push_back(kIndexedHoles);
  json[kIndexedHoles] = manifest.indexed_holes;
}

void GetHoles(const Json& json, Manifest& manifest) {
  if (Requires(json, kIndexedHoles)) {
    manifest.indexed_holes = UnsignedMember(json, kIndexedHoles, kMaxIds);
    return;
  }
  for (const Json& entry : ArrayMember(json, "left_out", kMaxIds)) {
    Hole hole = GetHole(entry, manifest.description);
    if (!manifest.holes.empty() && hole.id <= manifest.holes.back().id) {
      throw CorruptDataError("\"left_out\" is not in the order of ids");
    }
    manifest.holes.push_back(std::move(hole));
  }
}

// A damaged digit and a file from the future look alike once the checksum fails, so the message names both.
[[noreturn]] void RefuseUnsealed(std::string_view text) {
  const Json json = ParseJsonObject(text);
  if (Member(json, "format") != "seekless") throw CorruptDataError("it does not describe a Seekless pack");
  std::string cause = "its checksum does not match, so it was damaged or edited";
  if (const uint64_t version = UnsignedMember(json, "version"); version > kVersion) {
    cause += fmt::format(", and it states format version {}, which is newer than {}", version, kVersion);
  }
  throw CorruptDataError(cause);
}

[[noreturn]] void RefuseWithoutManifest(const system::Volume& pack) {
  const std::string name = Printable(pack.location().native());
  if (!pack.Has("")) throw IoError(name + ": no such pack", ENOENT);
  if (pack.KindOf("") != system::EntryKind::kFolder)
    throw Error(
        name +
        " is not a pack: a pack is a folder, and this is a file. To make a pack from an archive, run pack-imagenet");
  const bool has_shard = pack.Has(ShardName(0));
  throw Error(fmt::format("{} is not a {}pack: it has no {}. {}", name, has_shard ? "whole " : "", kManifestName,
                          has_shard ? "If packing was interrupted, run the same pack-imagenet command again; otherwise "
                                      "run verify-shards --repair"
                                    : "If it holds images, make a pack of them with pack-imagenet SOURCE PACK. If "
                                      "packing was interrupted, run that command again"));
}

}  // namespace

bool IsShardName(std::string_view name) { return HasForm(name, "shard-", 5); }
bool IsIndexName(std::string_view name) { return HasForm(name, "index-", 16); }

std::string ShardName(uint64_t number) { return fmt::format("shard-{:05}.bin", number); }

std::string IndexName(const Digest& fingerprint) {
  return fmt::format("index-{}.bin", fingerprint.Hex().substr(0, 16));
}

std::string EarlierManifestName(const Digest& fingerprint) {
  return fmt::format("earlier-{}.json", fingerprint.Hex().substr(0, 16));
}

bool IsEarlierManifestName(std::string_view name) { return HasForm(name, "earlier-", 16, ".json"); }

Description Description::OfShard(uint32_t number) const {
  Description earlier = *this;
  const auto next = std::ranges::upper_bound(appends, number, {}, &Append::shard_count);
  if (next == appends.end()) return earlier;
  earlier.appends.resize(next - appends.begin());
  earlier.shard_count = next->shard_count;
  earlier.id_count = next->id_count;
  earlier.classes.resize(next->class_count);
  for (size_t i = 0; i < fields.size(); ++i) {
    earlier.fields[i].names.resize(next->name_counts[i]);
    if (fields[i].kind == FieldKind::kTags) earlier.fields[i].shape = {next->name_counts[i]};
  }
  return earlier;
}

Digest Manifest::Fingerprint() const { return FingerprintOf(shards); }

Digest Manifest::FingerprintBefore(const Append& append) const {
  return FingerprintOf(std::span(shards).first(append.shard_count));
}

const Append* Manifest::AppendTo(std::string_view fingerprint) const {
  const auto found = std::find_if(description.appends.rbegin(), description.appends.rend(),
                                  [&](const Append& append) { return FingerprintBefore(append).Hex() == fingerprint; });
  return found != description.appends.rend() ? &*found : nullptr;
}

std::string EncodeDescription(const Description& description) {
  Json json;
  PutIdentity(description, json);
  PutFieldList(description, json);
  PutAppends(description, json);
  PutClasses(description, json);
  return json.dump();
}

Description ParseDescription(std::string_view json) {
  if (json.size() > kMaxManifestBytes) throw CorruptDataError("the pack's description is over 256 MiB");
  return GetDescription(ParseJsonObject(json));
}

std::string EncodeManifest(const Manifest& manifest) {
  Json json = {{"checksum", std::string(kChecksumDigits, '0')}};
  PutIdentity(manifest.description, json);
  json["samples"] = manifest.record_count();
  json["fingerprint"] = manifest.Fingerprint().Hex();
  json["index"] = {
      {"file", manifest.IndexName()}, {"bytes", manifest.index_bytes}, {"digest", manifest.index_digest.Hex()}};
  Json shards = Json::array();
  for (const ShardSummary& shard : manifest.shards) {
    shards.push_back({{"file", ShardName(shards.size())},
                      {"bytes", shard.bytes},
                      {"records", shard.records},
                      {"digest", shard.digest.Hex()}});
  }
  json["shards"] = std::move(shards);
  PutFieldList(manifest.description, json);
  PutAppends(manifest.description, json);
  PutHoles(manifest, json);
  PutClasses(manifest.description, json);

  std::string text = json.dump(2) + '\n';
  if (text.size() > kMaxManifestBytes) throw Error("the manifest would be over 256 MiB: too many classes");
  return text.replace(kChecksumPrefix.size(), kChecksumDigits, ManifestChecksum(text));
}

Manifest ParseManifest(std::string_view text) {
  if (text.size() < kChecksummedFrom || !text.starts_with(kChecksumPrefix) ||
      text.substr(kChecksumPrefix.size(), kChecksumDigits) != ManifestChecksum(text)) {
    RefuseUnsealed(text);
  }
  const Json json = ParseJsonObject(text);
  Manifest manifest;
  manifest.description = GetDescription(json);

  uint64_t records = 0;
  for (const Json& shard : ArrayMember(json, "shards", kMaxShards)) {
    const uint64_t bytes = UnsignedMember(shard, "bytes", kMaxShardBytes);
    const uint64_t count = UnsignedMember(shard, "records", std::min<uint64_t>(bytes / kRecordHeaderBytes, kMaxIds));
    if (Member(shard, "file") != ShardName(manifest.shards.size())) throw CorruptDataError("a shard has a wrong name");
    manifest.shards.push_back({bytes, static_cast<uint32_t>(count), DigestMember(shard, "digest")});
    records += count;
  }
  GetHoles(json, manifest);
  const Json& index = Member(json, "index");
  manifest.index_bytes = UnsignedMember(index, "bytes", kMaxShardBytes);
  manifest.index_digest = DigestMember(index, "digest");

  if (manifest.shards.size() != manifest.description.shard_count || records != UnsignedMember(json, "samples") ||
      records + manifest.holes.size() + manifest.indexed_holes != manifest.description.id_count) {
    throw CorruptDataError("its counts of shards, samples and ids do not agree");
  }
  if (DigestMember(json, "fingerprint") != manifest.Fingerprint() || Member(index, "file") != manifest.IndexName()) {
    throw CorruptDataError("its fingerprint is not that of its shards");
  }
  return manifest;
}

Manifest ReadManifest(const system::Volume& pack) {
  std::unique_ptr<system::ReadableFile> file;
  try {
    file = pack.Open(kManifestName, system::Caching::kKeep);
  } catch (const IoError& error) {
    if (error.code() == ENOENT || error.code() == ENOTDIR) RefuseWithoutManifest(pack);
    throw;
  }
  return NamingFile(pack.location() / kManifestName, [&] {
    if (file->Size() > kMaxManifestBytes) throw CorruptDataError("it is over 256 MiB");
    return ParseManifest(AsText(system::ReadExactly(*file, 0, file->Size())));
  });
}

std::string ReadManifestChecksum(const system::Volume& pack) {
  const auto file = pack.Open(kManifestName, system::Caching::kKeep);
  return std::string(AsText(system::ReadExactly(*file, kChecksumPrefix.size(), kChecksumDigits)));
}

}  // namespace seekless::format
