// Collects libjpeg's output in a vector.
#pragma once

#include <cstdint>
#include <vector>

#include "image/jpeg/libjpeg_errors.h"

namespace seekless::image {

class JpegSink : public jpeg_destination_mgr {
 public:
  JpegSink() : jpeg_destination_mgr{} {
    init_destination = [](j_compress_ptr codec) { Grow(codec); };
    empty_output_buffer = Grow;
    term_destination = [](j_compress_ptr) {};
  }

  std::vector<uint8_t> Written() const { return {bytes_.begin(), bytes_.end() - free_in_buffer}; }

 private:
  static boolean Grow(j_compress_ptr codec) {
    constexpr size_t kFirstBytes = 1 << 16;
    auto& self = *static_cast<JpegSink*>(codec->dest);
    const size_t used = self.bytes_.size();
    self.bytes_.resize(used == 0 ? kFirstBytes : 2 * used);
    self.next_output_byte = self.bytes_.data() + used;
    self.free_in_buffer = self.bytes_.size() - used;
    return TRUE;
  }

  std::vector<uint8_t> bytes_;
};

}  // namespace seekless::image
