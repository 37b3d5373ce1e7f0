// Makes a JPEG's table of entry points, and where need be proves it against libjpeg-turbo.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "image/jpeg/region_decoder.h"
#include "image/jpeg/scan_walker.h"
#include "image/planes.h"
#include "image/proof.h"
#include "seekless/types.h"

namespace seekless::image {

// Keeps scratch memory between calls. Use one for each thread.
class JpegIndexer {
 public:
  // Throws as DecodeJpeg does. Fills `table` if `decoder` takes the file and gives the same pixels, and clears it
  // otherwise. Returns the pixels, in `buffer`, or planes with a size alone where the file was not decoded.
  Planes Index(std::span<const uint8_t> file, Proof proof, RegionDecoder& decoder, PlaneBuffer& buffer,
               std::vector<uint8_t>& table);

 private:
  ScanWalker walker_;
};

}  // namespace seekless::image
