#include "converter/shuffle/checkpoint.h"

#include <string>

#include "format/hash.h"

namespace seekless::converter {
namespace {

using format::Put;

void PutText(std::vector<uint8_t>& out, const std::string& text) {
  Put<uint32_t>(out, text.size());
  format::PutBytes(out, format::AsBytes(text));
}

std::string GetText(format::ByteReader& in) { return std::string(format::AsText(in.Take(in.Get<uint32_t>()))); }

}  // namespace

std::vector<uint8_t> EncodeCheckpoint(const Checkpoint& checkpoint) {
  std::vector<uint8_t> out;
  Put<uint8_t>(out, checkpoint.is_last);
  for (const CheckpointEntry& entry : checkpoint.entries) {
    Put<uint32_t>(out, entry.file.key.source);
    Put<uint64_t>(out, entry.file.key.ordinal);
    Put<FileKind>(out, entry.file.kind);
    Put<uint64_t>(out, entry.file.bytes);
    PutText(out, entry.file.path);
    PutText(out, entry.file.text);
    Put<int32_t>(out, entry.file.label);
    PutText(out, entry.file.class_name);
    Put<uint32_t>(out, entry.file.other_shapes);
    Put<uint32_t>(out, entry.place.bucket);
    Put<uint32_t>(out, entry.place.bytes);
    Put<uint64_t>(out, entry.place.offset);
    Put<uint64_t>(out, entry.place.checksum);
  }
  Put<uint64_t>(out, format::Checksum(out));
  return out;
}

Checkpoint ParseCheckpoint(format::Bytes bytes) {
  format::ByteReader whole(bytes);
  const format::Bytes content = whole.Take(bytes.size() - sizeof(uint64_t));
  if (whole.Get<uint64_t>() != format::Checksum(content)) throw CorruptDataError("its checksum does not match");
  format::ByteReader in(content);
  Checkpoint checkpoint{.is_last = in.Get<uint8_t>() != 0};
  while (!in.empty()) {
    CheckpointEntry& entry = checkpoint.entries.emplace_back();
    entry.file.key.source = in.Get<uint32_t>();
    entry.file.key.ordinal = in.Get<uint64_t>();
    entry.file.kind = in.Get<FileKind>();
    entry.file.bytes = in.Get<uint64_t>();
    entry.file.path = GetText(in);
    entry.file.text = GetText(in);
    entry.file.label = in.Get<int32_t>();
    entry.file.class_name = GetText(in);
    entry.file.other_shapes = in.Get<uint32_t>();
    entry.place.bucket = in.Get<uint32_t>();
    entry.place.bytes = in.Get<uint32_t>();
    entry.place.offset = in.Get<uint64_t>();
    entry.place.checksum = in.Get<uint64_t>();
  }
  return checkpoint;
}

}  // namespace seekless::converter
