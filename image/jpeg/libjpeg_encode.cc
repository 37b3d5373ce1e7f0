#include <fmt/core.h>

#include <string>
#include <vector>

#include "image/codecs/codecs.h"
#include "image/jpeg/libjpeg_errors.h"
#include "seekless/error.h"

namespace seekless::image {
namespace {

// Collects libjpeg's output in a vector.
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

class JpegCompression {
 public:
  JpegCompression() = default;
  JpegCompression(const JpegCompression&) = delete;
  ~JpegCompression() { jpeg_destroy_compress(&codec_); }

  std::vector<uint8_t> Run(const Planes& image, int quality) {
    std::vector<uint8_t> row(static_cast<size_t>(image.width) * image.channels);
    if (!errors_.Try([&] { Write(image, quality, row.data()); })) {
      throw CorruptDataError(fmt::format("the image cannot be encoded as a JPEG ({})", errors_.message()));
    }
    return sink_.Written();
  }

 private:
  void Write(const Planes& image, int quality, uint8_t* row) {
    codec_.err = &errors_;
    jpeg_create_compress(&codec_);
    codec_.dest = &sink_;
    codec_.image_width = image.width;
    codec_.image_height = image.height;
    codec_.input_components = image.channels;
    codec_.in_color_space = image.channels == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&codec_);
    jpeg_set_quality(&codec_, quality, TRUE);
    codec_.optimize_coding = TRUE;
    jpeg_start_compress(&codec_, TRUE);
    for (int y = 0; y < image.height; ++y) {
      for (int channel = 0; channel < image.channels; ++channel) {
        const uint8_t* samples = image.Row(channel, y);
        for (int x = 0; x < image.width; ++x) row[x * image.channels + channel] = samples[x];
      }
      jpeg_write_scanlines(&codec_, &row, 1);
    }
    jpeg_finish_compress(&codec_);
  }

  LibjpegErrors errors_;
  JpegSink sink_;
  jpeg_compress_struct codec_{};
};

}  // namespace

std::vector<uint8_t> EncodeJpeg(const Planes& image, int quality) { return JpegCompression().Run(image, quality); }

const char* JpegEncoderVersion() {
  constexpr int kVersion = LIBJPEG_TURBO_VERSION_NUMBER;
  static const std::string text =
      fmt::format("libjpeg-turbo {}.{}.{}", kVersion / 1'000'000, kVersion / 1000 % 1000, kVersion % 1000);
  return text.c_str();
}

}  // namespace seekless::image
