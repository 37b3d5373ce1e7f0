#include "tests/support/packs.h"

#include <fmt/core.h>

#include <numeric>

#include "format/commit.h"
#include "format/fields.h"
#include "format/shard.h"
#include "image/codecs/codecs.h"
#include "image/decoder.h"
#include "tests/support/pixels.h"

namespace seekless::testing {

uint32_t SyntheticPack::size() const { return std::accumulate(shard_records.begin(), shard_records.end(), 0U); }

std::string SyntheticPack::Path(uint32_t id) const { return fmt::format("class{}/{}.jpg", Label(id), id); }

std::vector<uint8_t> SyntheticPack::File(uint32_t id) const {
  internal::Random random({seed, id});
  if (noise_bytes) {
    std::vector<uint8_t> noise(noise_bytes(id) + 8);
    for (size_t i = 0; i + 8 <= noise.size(); i += 8) {
      const uint64_t word = random.Next();
      std::memcpy(&noise[i], &word, 8);
    }
    noise.resize(noise.size() - 8);
    return noise;
  }
  image::PlaneBuffer buffer;
  const image::Planes picture = buffer.Reset(3, {Between(random, 24, 64), Between(random, 24, 64)});
  PaintRandomPicture(random, picture);
  return image::EncodeJpeg(picture, 85);
}

std::filesystem::path SyntheticPack::Write(const std::filesystem::path& pack) const {
  system::FileSystem& fs = system::FileSystem::Default();
  fs.CreateDirectory(pack);
  format::Description description{format::DigestOf(format::AsBytes("synthetic")),
                                  static_cast<uint32_t>(shard_records.size()), size()};
  description.packing.keep_order = keep_order;
  description.fields = fields;
  for (uint32_t label = 0; label < classes; ++label) description.classes.push_back(fmt::format("class{}", label));

  format::PackCommit commit(description);
  image::Decoder decoder;
  std::vector<uint8_t> entry_points;
  std::vector<uint8_t> scratch;
  uint32_t id = size();
  for (uint32_t shard = 0; shard < shard_records.size(); ++shard) {
    format::ShardWriter writer(fs, pack / format::ShardName(shard), description, shard, 0);
    for (uint32_t i = 0; i < shard_records[shard]; ++i) {
      const std::vector<uint8_t> file = File(--id);
      const std::string path = Path(id);
      format::Record record{.id = id, .label = Label(id), .path = path, .size = {1, 1}};
      if (!noise_bytes) record.size = decoder.Inspect(file, entry_points).size;
      record.entry_points = entry_points;
      record.SetFile(file, scratch);
      format::ValueWriter values;
      for (const Field& field : fields) values.Add(field, value(id, field, record.size));
      values.AttachTo(record);
      writer.Append(record);
    }
    const format::ShardSummary summary = writer.Finish();
    commit.AddShard(summary, writer.table());
  }
  commit.Write(fs, pack);
  return pack;
}

void FlipByte(const std::filesystem::path& file, uint64_t offset) {
  const auto open = system::FileSystem::Default().Open(file, system::Access::kUpdate);
  std::vector<uint8_t> byte = system::ReadExactly(*open, offset, 1);
  byte[0] ^= 0x10;
  open->WriteAt(offset, byte);
}

}  // namespace seekless::testing
