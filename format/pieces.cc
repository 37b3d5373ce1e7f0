#include "format/pieces.h"

#include <algorithm>
#include <utility>

#include "format/record.h"

namespace seekless::format {
namespace {

constexpr uint64_t kPieceBytes = 8 << 10;

uint64_t PieceCount(uint64_t data_bytes) { return (data_bytes + kPieceBytes - 1) / kPieceBytes; }

Bytes PieceOf(Bytes data, uint64_t number) {
  return data.subspan(number * kPieceBytes, std::min(kPieceBytes, data.size() - number * kPieceBytes));
}

// `head` is the record up to this checksum.
uint64_t HeadChecksum(Bytes head, const Digest& lineage) {
  return Checksum(head.subspan(kRecordValuesAt), lineage.Seed());
}

}  // namespace

uint64_t PiecesBytes(uint64_t data_bytes) { return (PieceCount(data_bytes) + 1) * sizeof(uint64_t); }

void PutPieces(Bytes data, const Digest& lineage, size_t start, std::vector<uint8_t>& out) {
  for (uint64_t i = 0; i < PieceCount(data.size()); ++i) Put<uint64_t>(out, Checksum(PieceOf(data, i)));
  Put<uint64_t>(out, HeadChecksum(Bytes(out).subspan(start), lineage));
}

PartialRecord::PartialRecord(std::span<uint8_t> memory, const Digest& lineage, Read read)
    : memory_(memory), read_(std::move(read)) {
  uint64_t present = 0;
  const auto read_up_to = [&](uint64_t end) {
    if (end > present) read_(present, memory.subspan(present, end - present));
    present = std::max(present, end);
  };
  read_up_to(std::min<uint64_t>(memory.size(), kPieceBytes));
  if (PeekRecord(memory, lineage) == memory.size()) {
    data_ = memory.last(PeekDataBytes(memory));
    const Bytes head = memory.first(memory.size() - data_.size());
    read_up_to(head.size());
    const uint64_t bytes = PiecesBytes(data_.size());
    if (!data_.empty() && head.size() >= kRecordHeaderBytes + bytes &&
        ByteReader(head.last(8)).Get<uint64_t>() == HeadChecksum(head.first(head.size() - 8), lineage)) {
      checksums_ = head.last(bytes);
      fetched_.resize(PieceCount(data_.size()));
      return;
    }
  }
  read_up_to(memory.size());
}

void PartialRecord::Fetch(Bytes part) {
  if (!is_partial() || part.empty()) return;
  const uint64_t offset = part.data() - data_.data();
  uint64_t first = offset / kPieceBytes;
  uint64_t end = PieceCount(offset + part.size());
  while (first < end && fetched_[first]) ++first;
  while (first < end && fetched_[end - 1]) --end;
  if (first == end) return;
  const std::span<uint8_t> out = data_.first(std::min(end * kPieceBytes, data_.size())).subspan(first * kPieceBytes);
  read_(out.data() - memory_.data(), out);
  for (ByteReader expected(checksums_.subspan(first * sizeof(uint64_t))); first < end; fetched_[first++] = true) {
    if (Checksum(PieceOf(data_, first)) != expected.Get<uint64_t>()) {
      throw CorruptDataError("the record's checksum does not match its data");
    }
  }
}

}  // namespace seekless::format
