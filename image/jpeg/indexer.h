// Makes a JPEG's table of entry points, and proves it against libjpeg-turbo.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "image/jpeg/region_decoder.h"
#include "image/jpeg/scan_walker.h"
#include "image/planes.h"
#include "seekless/types.h"

namespace seekless::image {

// Keeps scratch memory between calls. Use one for each thread.
class JpegIndexer {
 public:
  // Decodes the whole file into `buffer` as DecodeJpeg does, and returns its size. Fills `table` if `decoder` takes the
  // file and gives the same pixels, and clears it otherwise.
  Size Index(std::span<const uint8_t> file, RegionDecoder& decoder, PlaneBuffer& buffer, std::vector<uint8_t>& table);

 private:
  ScanWalker walker_;
};

}  // namespace seekless::image
