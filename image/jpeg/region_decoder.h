// Decodes only the blocks of a JPEG that lie under a box, starting each row of MCUs from an entry point.
#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "image/jpeg/entropy_decoder.h"
#include "image/jpeg/entry_points.h"
#include "image/jpeg/frame.h"
#include "image/jpeg/idct.h"
#include "image/jpeg/ycc_region.h"
#include "seekless/types.h"

namespace seekless::image {

// Keeps scratch memory between calls. Use one for each thread.
class RegionDecoder {
 public:
  // `reduction` is 1, 2, 4 or 8, as libjpeg's scale_denom, and `box` is inside the reduced image and not empty. The
  // result lasts until the next call. Damage to the scan or the table gives wrong pixels or a CorruptDataError, and
  // nothing worse.
  YccRegion& Decode(const Frame& frame, const EntryTable& table, const Box& box, int reduction = 1);

 private:
  // The progress of a strand along a row of MCUs.
  struct RowCursor {
    int row = 0;
    int column = 0;  // of the chunk's first MCU
    int chunk_mcus = 0;
    int mcus_to_restart = 0;
    std::array<int16_t, kMaxComponents> predictors = {};
    std::span<const uint8_t> unfed;  // the rest of the row's bytes
  };

  void StartRow(const Frame& frame, const EntryTable& table, int strand, int row);
  void StartChunk(const Frame& frame, int strand);
  void Restart(const Frame& frame, int strand);
  void AddUpDcDifferences(int strand);
  void TransformChunk(const Frame& frame, int strand);

  EntropyDecoder entropy_;
  std::array<PairQuantization, kMaxComponents> quantizations_;
  std::array<RowCursor, kStrands> cursors_;
  YccRegion region_;
};

}  // namespace seekless::image
