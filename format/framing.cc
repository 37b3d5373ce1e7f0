#include "format/framing.h"

#include <fmt/core.h>

#include <algorithm>

#include "format/compression.h"
#include "format/limits.h"
#include "seekless/text.h"

namespace seekless::format {
namespace {

constexpr std::string_view kKnownTags[] = {kDescriptionTag, kLocationsTag, kDetailsTag, kHolesTag, kLostTag};

constexpr uint32_t kCompressedBlock = 1;
constexpr uint32_t kIgnorableBlock = 1 << 16;
constexpr uint32_t kRequiredFrameFlags = 0xffff;

// With these, a small file cannot ask for much memory.
constexpr uint64_t kMaxBlockBytes = uint64_t{1} << 32;
constexpr uint64_t kMaxExpansion = 64;
constexpr uint64_t kFreeExpansionBytes = 4096;

bool ExpandsWithinLimit(uint64_t stored_bytes, uint64_t content_bytes) {
  return content_bytes <= MostBlockContent(stored_bytes, 1);
}

// Ends the frame that began at `start` with its checksum.
void Seal(size_t start, uint64_t seed, std::vector<uint8_t>& out) {
  Put<uint64_t>(out, Checksum(Bytes(out).subspan(start), seed));
}

bool IsSealed(Bytes frame, uint64_t seed) {
  return ByteReader(frame.last(8)).Get<uint64_t>() == Checksum(frame.first(frame.size() - 8), seed);
}

bool IsZero(Bytes bytes) {
  return std::all_of(bytes.begin(), bytes.end(), [](uint8_t byte) { return byte == 0; });
}

}  // namespace

void EncodeStamp(std::string_view magic, const Stamp& stamp, std::vector<uint8_t>& out) {
  const size_t start = out.size();
  PutBytes(out, AsBytes(magic));
  Put<uint32_t>(out, kVersion);
  Put<uint32_t>(out, 0);
  PutBytes(out, stamp.identity.bytes);
  Put<uint64_t>(out, stamp.number);
  Put<uint64_t>(out, stamp.offset);
  Seal(start, 0, out);
}

Stamp ReadStamp(const system::ReadableFile& file, uint64_t offset, std::string_view magic) {
  const std::vector<uint8_t> bytes = system::ReadExactly(file, offset, kStampBytes);
  ByteReader in(bytes);
  if (AsText(in.Take(magic.size())) != magic || !IsSealed(bytes, 0)) {
    throw CorruptDataError(fmt::format("the {} stamp at byte {} is missing or damaged", magic, offset));
  }
  const auto version = in.Get<uint32_t>();
  const auto flags = in.Get<uint32_t>();
  CheckVersion(version);
  if (flags & kRequiredFrameFlags) throw UnsupportedError(fmt::format("the required flags {:#x} are unknown", flags));
  return {in.Get<Digest>(), in.Get<uint64_t>(), in.Get<uint64_t>()};
}

void EncodeBlock(std::string_view tag, Bytes content, const Digest& identity, std::vector<uint8_t>& out) {
  if (content.size() > kMaxBlockBytes) throw Error("a shard's table is over 4 GiB; use smaller shards");
  std::vector<uint8_t> frame;
  Compress(content, frame);
  const bool compressed = frame.size() < content.size() && ExpandsWithinLimit(frame.size(), content.size());
  const Bytes stored = compressed ? Bytes(frame) : content;

  const size_t start = out.size();
  PutBytes(out, AsBytes(tag));
  Put<uint32_t>(out, (compressed ? kCompressedBlock : 0) | (tag == kLostTag ? kIgnorableBlock : 0));
  Put<uint64_t>(out, stored.size());
  Put<uint64_t>(out, content.size());
  Put<uint64_t>(out, Checksum(stored));
  Seal(start, identity.Seed(), out);
  PutBytes(out, stored);
}

uint64_t MostBlockContent(uint64_t file_bytes, uint64_t blocks) {
  return file_bytes * kMaxExpansion + blocks * kFreeExpansionBytes;
}

struct BlockReader::Header {
  std::string tag;
  uint32_t flags;
  uint64_t stored_bytes;
  uint64_t content_bytes;
  uint64_t checksum;
};

BlockReader::Header BlockReader::ReadHeader() {
  if (offset_ > end_ || end_ - offset_ < kBlockHeaderBytes) {
    throw CorruptDataError(fmt::format("a block is missing at byte {}", offset_));
  }
  const std::vector<uint8_t> bytes = system::ReadExactly(file_, offset_, kBlockHeaderBytes);
  if (!IsSealed(bytes, seed_)) throw CorruptDataError(fmt::format("the block header at byte {} is damaged", offset_));
  ByteReader in(bytes);
  Header header{std::string(AsText(in.Take(4))), in.Get<uint32_t>(), in.Get<uint64_t>(), in.Get<uint64_t>(),
                in.Get<uint64_t>()};
  if (header.flags & kRequiredFrameFlags & ~kCompressedBlock) {
    throw UnsupportedError(fmt::format("a block has the unknown required flags {:#x}", header.flags));
  }
  offset_ += kBlockHeaderBytes;
  const bool lengths_agree = header.flags & kCompressedBlock
                                 ? ExpandsWithinLimit(header.stored_bytes, header.content_bytes)
                                 : header.stored_bytes == header.content_bytes;
  if (header.stored_bytes > std::min(end_ - offset_, kMaxBlockBytes) || header.content_bytes > kMaxBlockBytes ||
      !lengths_agree) {
    throw CorruptDataError(fmt::format("the {} block has an impossible length", Printable(header.tag)));
  }
  return header;
}

std::vector<uint8_t> BlockReader::ReadStored(const Header& header) {
  std::vector<uint8_t> stored = system::ReadExactly(file_, offset_, header.stored_bytes);
  if (Checksum(stored) != header.checksum) {
    throw CorruptDataError(fmt::format("the {} block at byte {} is damaged", Printable(header.tag), offset_));
  }
  offset_ += header.stored_bytes;
  return stored;
}

void BlockReader::PassOver(const Header& header) {
  if (std::find(std::begin(kKnownTags), std::end(kKnownTags), header.tag) != std::end(kKnownTags)) {
    throw CorruptDataError(fmt::format("a {} block is out of place at byte {}", header.tag, offset_));
  }
  if (!(header.flags & kIgnorableBlock)) {
    throw UnsupportedError(fmt::format("the required block {} is unknown", Printable(header.tag)));
  }
  ReadStored(header);
}

BlockReader::Header BlockReader::Find(std::string_view tag) {
  while (true) {
    Header header = ReadHeader();
    if (header.tag == tag) return header;
    PassOver(header);
  }
}

std::vector<uint8_t> BlockReader::Read(std::string_view tag) { return ReadContent(Find(tag)); }

std::vector<uint8_t> BlockReader::ReadIfAny(std::string_view tag) {
  while (!AtEnd()) {
    const Header header = ReadHeader();
    if (header.tag == tag) return ReadContent(header);
    PassOver(header);
  }
  return {};
}

std::vector<uint8_t> BlockReader::ReadContent(const Header& header) {
  std::vector<uint8_t> stored = ReadStored(header);
  if (!(header.flags & kCompressedBlock)) return stored;
  std::vector<uint8_t> content;
  Decompress(stored, header.content_bytes, content);
  return content;
}

void BlockReader::Skip(std::string_view tag) {
  const uint64_t stored_bytes = Find(tag).stored_bytes;
  offset_ += stored_bytes;
}

bool BlockReader::AtEnd() const {
  return end_ - offset_ < system::kAlignment && IsZero(system::ReadExactly(file_, offset_, end_ - offset_));
}

void BlockReader::ExpectEnd() {
  while (!AtEnd()) PassOver(ReadHeader());
}

}  // namespace seekless::format
