// Hands a file in memory to libjpeg.
#pragma once

#include <algorithm>
#include <cstdint>
#include <span>

#include "image/jpeg/libjpeg.h"
#include "image/jpeg/libjpeg_errors.h"

namespace seekless::image {

class JpegSource : public jpeg_source_mgr {
 public:
  JpegSource(std::span<const uint8_t> file, HuffmanCodes codes)
      : jpeg_source_mgr{},
        unread_(file),
        piece_bytes_(codes == HuffmanCodes::kCheck ? kCheckedPieceBytes : file.size()) {
    init_source = term_source = [](j_decompress_ptr) {};
    fill_input_buffer = NextPiece;
    skip_input_data = Skip;
    resync_to_restart = jpeg_resync_to_restart;
  }

 private:
  // With less than 512 bytes at hand, libjpeg-turbo checks every Huffman code.
  static constexpr size_t kCheckedPieceBytes = 511;

  static boolean NextPiece(j_decompress_ptr codec) {
    auto& self = *static_cast<JpegSource*>(codec->src);
    if (self.unread_.empty()) ERREXIT(codec, JWRN_JPEG_EOF);
    self.next_input_byte = self.unread_.data();
    self.bytes_in_buffer = std::min(self.unread_.size(), self.piece_bytes_);
    self.unread_ = self.unread_.subspan(self.bytes_in_buffer);
    return TRUE;
  }

  static void Skip(j_decompress_ptr codec, long count) {
    auto bytes = static_cast<size_t>(std::max(count, 0L));
    while (bytes > codec->src->bytes_in_buffer) {
      bytes -= codec->src->bytes_in_buffer;
      NextPiece(codec);
    }
    codec->src->next_input_byte += bytes;
    codec->src->bytes_in_buffer -= bytes;
  }

  std::span<const uint8_t> unread_;
  size_t piece_bytes_;
};

}  // namespace seekless::image
