#include <fmt/core.h>

#include <string>
#include <vector>

#include "image/jpeg/libjpeg.h"
#include "image/jpeg/libjpeg_errors.h"
#include "image/jpeg/libjpeg_sink.h"
#include "seekless/error.h"

namespace seekless::image {
namespace {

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
