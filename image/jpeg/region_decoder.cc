#include "image/jpeg/region_decoder.h"

#include <algorithm>
#include <limits>

#include "image/jpeg/markers.h"
#include "seekless/error.h"

namespace seekless::image {

YccRegion& RegionDecoder::Decode(const Frame& frame, const EntryTable& table, const Box& box, int reduction) {
  entropy_.Prepare(frame);
  for (int c = 0; c < frame.components; ++c) quantizations_[c].Assign(frame.component[c]);
  region_.Reset(frame, box, reduction);

  const Box mcus = region_.mcus();
  int next_row = mcus.top;
  int busy_strands = 0;
  while (busy_strands < kStrands && next_row < mcus.bottom) StartRow(frame, table, busy_strands++, next_row++);
  while (busy_strands > 0) {
    const int strand = entropy_.FinishChunk();
    AddUpDcDifferences(strand);
    TransformChunk(frame, strand);
    RowCursor& cursor = cursors_[strand];
    cursor.column += cursor.chunk_mcus;
    if (cursor.column < mcus.right) {
      StartChunk(frame, strand);
    } else if (next_row < mcus.bottom) {
      StartRow(frame, table, strand, next_row++);
    } else {
      --busy_strands;
    }
  }
  return region_;
}

void RegionDecoder::StartRow(const Frame& frame, const EntryTable& table, int strand, int row) {
  const Box& mcus = region_.mcus();
  const EntryPoint entry = table[table.IndexOf(row, mcus.left)];
  // The row ends in the byte of the next entry at the latest. That byte may have a stuffed zero after it.
  const int next = table.IndexOf(row, mcus.right - 1) + 1;
  const size_t begin = entry.position / 8;
  const size_t end =
      next < table.size() ? std::min<size_t>(table[next].position / 8 + 2, frame.scan.size()) : frame.scan.size();
  if (begin >= end) throw CorruptDataError("an entry point lies outside the JPEG's data");

  RowCursor& cursor = cursors_[strand];
  cursor.row = row;
  cursor.column = mcus.left - mcus.left % table.spacing();
  const int interval = frame.restart_interval;
  cursor.mcus_to_restart = interval == 0 ? std::numeric_limits<int>::max()
                                         : interval - (row * frame.mcu_columns() + cursor.column) % interval;
  cursor.predictors = entry.predictors;
  cursor.unfed = frame.scan.subspan(begin, end - begin);
  entropy_.Feed(strand, cursor.unfed, entry.position % 8);
  StartChunk(frame, strand);
}

void RegionDecoder::StartChunk(const Frame& frame, int strand) {
  RowCursor& cursor = cursors_[strand];
  if (cursor.mcus_to_restart == 0) Restart(frame, strand);
  cursor.chunk_mcus = std::min({entropy_.layout().mcus, region_.mcus().right - cursor.column, cursor.mcus_to_restart});
  cursor.mcus_to_restart -= cursor.chunk_mcus;
  entropy_.StartChunk(strand, cursor.chunk_mcus);
}

void RegionDecoder::Restart(const Frame& frame, int strand) {
  RowCursor& cursor = cursors_[strand];
  const int finished_interval = (cursor.row * frame.mcu_columns() + cursor.column) / frame.restart_interval - 1;
  if (TakeMarker(cursor.unfed) != RestartMarker(finished_interval)) {
    throw CorruptDataError("the JPEG lacks a restart marker");
  }
  cursor.mcus_to_restart = frame.restart_interval;
  cursor.predictors = {};
  entropy_.Feed(strand, cursor.unfed, 0);
}

void RegionDecoder::AddUpDcDifferences(int strand) {
  RowCursor& cursor = cursors_[strand];
  const ChunkLayout& layout = entropy_.layout();
  int16_t* const chunk = entropy_.chunk(strand);
  const int luma_blocks = layout.luma.width * layout.luma.height;
  auto [luma, blue, red] = cursor.predictors;
  const ChunkLayout::Block* block = &layout.blocks[kChunkBlocks - cursor.chunk_mcus * layout.mcu_blocks];
  const auto add_up = [&](int16_t& predictor) {
    int16_t& dc = chunk[block++->offset];
    dc = predictor = static_cast<int16_t>(predictor + dc);
  };
  for (int mcu = 0; mcu < cursor.chunk_mcus; ++mcu) {
    for (int i = 0; i < luma_blocks; ++i) add_up(luma);
    if (layout.mcu_blocks == 1) continue;
    add_up(blue);
    add_up(red);
  }
  cursor.predictors = {luma, blue, red};
}

void RegionDecoder::TransformChunk(const Frame& frame, int strand) {
  const RowCursor& cursor = cursors_[strand];
  const ChunkLayout& layout = entropy_.layout();
  for (int c = 0; c < frame.components; ++c) {
    const Size blocks = frame.component[c].blocks;
    const Box& needed = region_.blocks(c);
    const int side = region_.block_side(c);
    const int band_blocks = layout.mcus * blocks.width;
    const int band_left = (cursor.column + cursor.chunk_mcus) * blocks.width - band_blocks;
    const int left = std::max(needed.left, cursor.column * blocks.width);
    for (int y = 0; y < blocks.height; ++y) {
      const int row = cursor.row * blocks.height + y;
      const int right = row >= needed.top && row < needed.bottom ? std::min(needed.right, band_left + band_blocks) : 0;
      uint8_t* const out = left < right ? region_.Sample(c, left * side, row * side) : nullptr;
      InverseDct(entropy_.chunk(strand) + layout.BandOffset(c, y), band_blocks, left - band_left, right - band_left,
                 quantizations_[c], side, out, region_.stride(c));
    }
  }
}

}  // namespace seekless::image
