#include "seekless/internal/sample_stream.h"

#include "format/fields.h"
#include "format/limits.h"

namespace seekless::internal {
namespace {

[[noreturn]] void RefuseStream() {
  throw Error(
      "the samples that Python sent cannot be read. Install pack-imagenet and the Python package from the same "
      "release");
}

}  // namespace

// Every number has 8 bytes, and whatever has a length starts with it.
int64_t SampleStream::Number() {
  int64_t number = 0;
  Read({reinterpret_cast<uint8_t*>(&number), sizeof number});
  return number;
}

template <typename Bytes>
Bytes SampleStream::Counted() {
  const int64_t length = Number();
  if (length < 0 || length > format::kMaxRecordBytes) RefuseStream();
  Bytes bytes(length, 0);
  Read({reinterpret_cast<uint8_t*>(bytes.data()), bytes.size()});
  return bytes;
}

std::vector<std::string> SampleStream::Names() {
  std::vector<std::string> names;
  for (int64_t left = Number(); left > 0; --left) names.push_back(Counted());
  return names;
}

std::vector<int64_t> SampleStream::Lengths() {
  std::vector<int64_t> lengths;
  for (int64_t left = Number(); left > 0; --left) lengths.push_back(Number());
  return lengths;
}

// Notes and errors may come before any message.
char SampleStream::NextMessage() {
  while (true) {
    const int64_t tag = Number();
    if (tag == 'U') throw UsageError(Counted());
    if (tag == 'X') throw Error(Counted());
    if (tag != 'N') return tag > 0 && tag <= 'Z' ? static_cast<char>(tag) : '?';
    if (const std::string note = Counted(); on_notice) on_notice(note);
  }
}

SourceInfo SampleStream::Describe() {
  if (NextMessage() != 'H') RefuseStream();
  SourceInfo info{
      .name = Counted(), .classes = Names(), .version = Counted(), .bytes = static_cast<uint64_t>(Number())};
  image_column = Counted();
  label_column = Counted();
  needs_exif_rotation_ = Number() != 0;
  for (const std::string& name : Names()) {
    const std::optional<FieldKind> kind = FieldKindNamed(Counted());
    if (!kind) RefuseStream();
    info.fields.push_back({name, *kind, Names(), Counted(), Lengths()});
  }
  field_count_ = info.fields.size();
  return info;
}

FieldValue SampleStream::Value() {
  const int64_t tag = Number();
  if (tag == 'T') return Counted();
  if (tag == 'A') return Array{Counted(), Lengths(), Counted<std::vector<uint8_t>>()};
  if (tag != 'B') RefuseStream();
  return format::ParseBoxes(Counted<std::vector<uint8_t>>());
}

std::optional<SourceSample> SampleStream::Next() {
  const char tag = NextMessage();
  if (tag == 'E') return {};
  if (tag != 'S') RefuseStream();
  SourceSample sample{.label = Number(), .class_name = Counted(), .path = Counted(), .problem = Counted()};
  if (!sample.problem.empty()) return sample;
  sample.image = Counted<std::vector<uint8_t>>();
  while (sample.values.size() < field_count_) sample.values.push_back(Value());
  return sample;
}

}  // namespace seekless::internal
