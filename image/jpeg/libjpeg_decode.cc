#include <fmt/core.h>

#include <algorithm>

#include "image/jpeg/color.h"
#include "image/jpeg/libjpeg.h"
#include "image/jpeg/libjpeg_errors.h"
#include "image/jpeg/libjpeg_source.h"
#include "seekless/error.h"

namespace seekless::image {
namespace {

// Pillow takes every CMYK file to be inverted, as Adobe's are.
uint8_t InkToLight(int ink, int key) { return key - ((255 - ink) * key + 127) / 255; }

void SplitJpegRow(const uint8_t* pixels, int components, const Planes& out, int y) {
  uint8_t* const red = out.Row(0, y);
  uint8_t* const green = out.Row(1, y);
  uint8_t* const blue = out.Row(2, y);
  const int width = out.width;
  if (components == 1) {
    for (uint8_t* row : {red, green, blue}) std::copy_n(pixels, width, row);
  } else if (components == 3) {
    DeinterleaveRgb(pixels, out, y);
  } else {
    for (int x = 0; x < width; ++x, pixels += 4) {
      red[x] = InkToLight(pixels[0], pixels[3]);
      green[x] = InkToLight(pixels[1], pixels[3]);
      blue[x] = InkToLight(pixels[2], pixels[3]);
    }
  }
}

class JpegDecompression {
 public:
  JpegDecompression(std::span<const uint8_t> file, HuffmanCodes codes) : source_(file, codes) {}
  JpegDecompression(const JpegDecompression&) = delete;
  ~JpegDecompression() { jpeg_destroy_decompress(&codec_); }

  Planes Run(PlaneBuffer& buffer) {
    const Planes out = buffer.Reset(3, CheckedSize());
    if (!errors_.Try([&] { ReadPixels(out); })) ThrowFailure();
    return out;
  }

  DecodingCost Cost() {
    DecodingCost cost = DecodingCost::PerPixel(CheckedSize(), 3);
    // Between scans, libjpeg keeps every coefficient.
    if (!jpeg_has_multiple_scans(&codec_)) return cost;
    for (const jpeg_component_info& component : std::span(codec_.comp_info, codec_.num_components)) {
      cost.bytes += sizeof(JBLOCK) * component.width_in_blocks * component.height_in_blocks;
    }
    return cost;
  }

  bool HasUsualHeader() {
    const auto start = [&] {
      ReadHeader();
      jpeg_start_decompress(&codec_);
    };
    if (!errors_.Try(start)) return false;
    if (codec_.jpeg_color_space != JCS_YCbCr) return codec_.jpeg_color_space == JCS_GRAYSCALE;
    const auto id = [&](int component) { return codec_.comp_info[component].component_id; };
    return id(0) != id(1) && id(0) != id(2) && id(1) != id(2);
  }

 private:
  Size CheckedSize() {
    if (!errors_.Try([&] { ReadHeader(); })) ThrowFailure();
    const Size size{static_cast<int>(codec_.image_width), static_cast<int>(codec_.image_height)};
    if (int64_t{size.width} * size.height > kMaxPixels) {
      throw CorruptDataError(
          fmt::format("the image is {} x {}, over the limit of {} pixels", size.width, size.height, kMaxPixels));
    }
    if (const int count = codec_.num_components; count != 1 && count != 3 && count != 4) {
      throw CorruptDataError(fmt::format("the JPEG has {} components, so it is not grey, RGB or CMYK", count));
    }
    return size;
  }

  void ReadHeader() {
    codec_.err = &errors_;
    jpeg_create_decompress(&codec_);
    codec_.src = &source_;
    scan_limit_.progress_monitor = [](j_common_ptr codec) {
      if (reinterpret_cast<j_decompress_ptr>(codec)->input_scan_number > kMaxJpegScans) LibjpegErrors::Fail(codec);
    };
    codec_.progress = &scan_limit_;
    jpeg_read_header(&codec_, TRUE);
  }

  void ReadPixels(const Planes& out) {
    jpeg_start_decompress(&codec_);
    // The row is misaligned on purpose: libjpeg-turbo writes an aligned one around the CPU's cache, which makes it slow
    // to read back.
    JSAMPROW row = 1 + *codec_.mem->alloc_sarray(reinterpret_cast<j_common_ptr>(&codec_), JPOOL_IMAGE,
                                                 1 + codec_.output_width * codec_.output_components, 1);
    for (int y = 0; y < out.height; ++y) {
      jpeg_read_scanlines(&codec_, &row, 1);
      SplitJpegRow(row, codec_.output_components, out, y);
    }
    jpeg_finish_decompress(&codec_);
  }

  [[noreturn]] void ThrowFailure() const {
    if (codec_.input_scan_number > kMaxJpegScans) {
      throw CorruptDataError(fmt::format("the JPEG is over the limit of {} scans", kMaxJpegScans));
    }
    if (errors_.msg_code == JWRN_JPEG_EOF) throw CorruptDataError("the JPEG is truncated");
    throw CorruptDataError(fmt::format("the JPEG cannot be decoded ({})", errors_.message()));
  }

  LibjpegErrors errors_;
  JpegSource source_;
  jpeg_progress_mgr scan_limit_{};
  jpeg_decompress_struct codec_{};
};

}  // namespace

Planes DecodeJpeg(std::span<const uint8_t> file, PlaneBuffer& buffer, HuffmanCodes codes) {
  return JpegDecompression(file, codes).Run(buffer);
}

bool HasUsualHeader(std::span<const uint8_t> file) {
  return JpegDecompression(file, HuffmanCodes::kAlreadyChecked).HasUsualHeader();
}

DecodingCost CostOfJpeg(std::span<const uint8_t> file) { return JpegDecompression(file, HuffmanCodes::kCheck).Cost(); }

}  // namespace seekless::image
