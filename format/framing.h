// The two frames that shards and the index are made of: stamps, which say what a file is, and blocks.
// Parsers throw CorruptDataError with the cause alone, or UnsupportedError.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "format/bytes.h"
#include "format/hash.h"
#include "system/file.h"

namespace seekless::format {

inline constexpr size_t kStampBytes = 56;
inline constexpr std::string_view kShardMagic = "SKLSHARD";
inline constexpr std::string_view kShardEndMagic = "SKLSHEND";
inline constexpr std::string_view kIndexMagic = "SKLINDEX";

struct Stamp {
  Digest identity;      // a shard's lineage, or the fingerprint in the index
  uint64_t number = 0;  // a shard's number, or the count of shards in the index
  uint64_t offset = 0;  // where the next part starts: records (first stamp), table (last stamp) or details (index)
};

void EncodeStamp(std::string_view magic, const Stamp& stamp, std::vector<uint8_t>& out);
Stamp ReadStamp(const system::ReadableFile& file, uint64_t offset, std::string_view magic);

inline constexpr size_t kBlockHeaderBytes = 40;
inline constexpr std::string_view kDescriptionTag = "DESC";
inline constexpr std::string_view kLocationsTag = "RECS";
inline constexpr std::string_view kDetailsTag = "INFO";
inline constexpr std::string_view kHolesTag = "HOLE";
inline constexpr std::string_view kLostTag = "LOST";  // which a reader may ignore

// `tag` has four letters.
void EncodeBlock(std::string_view tag, Bytes content, const Digest& identity, std::vector<uint8_t>& out);

// The most content that this many blocks can have in a file of this length.
uint64_t MostBlockContent(uint64_t file_bytes, uint64_t blocks);

// Walks the blocks in a range of a file. It passes over those of a later release that it may ignore.
class BlockReader {
 public:
  BlockReader(const system::ReadableFile& file, const Digest& identity, uint64_t begin, uint64_t end)
      : file_(file), seed_(identity.Seed()), offset_(begin), end_(end) {}

  // The content of the next block, which must have this tag.
  std::vector<uint8_t> Read(std::string_view tag);
  // The same for a block that may be absent at the end of the range, and is then empty.
  std::vector<uint8_t> ReadIfAny(std::string_view tag);
  // Moves past that block, checking its header only.
  void Skip(std::string_view tag);
  // Checks that only ignorable blocks, and then only zeros, fill the rest of the range.
  void ExpectEnd();

  uint64_t offset() const { return offset_; }

 private:
  struct Header;

  bool AtEnd() const;
  Header ReadHeader();
  void PassOver(const Header& header);
  Header Find(std::string_view tag);
  std::vector<uint8_t> ReadStored(const Header& header);
  std::vector<uint8_t> ReadContent(const Header& header);

  const system::ReadableFile& file_;
  uint64_t seed_;
  uint64_t offset_;
  uint64_t end_;
};

}  // namespace seekless::format
