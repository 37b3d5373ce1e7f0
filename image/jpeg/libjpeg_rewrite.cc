#include <string_view>

#include "image/jpeg/libjpeg.h"
#include "image/jpeg/libjpeg_sink.h"
#include "image/jpeg/libjpeg_source.h"
#include "image/jpeg/markers.h"

namespace seekless::image {
namespace {

// EXIF, XMP and the colour profile. Other segments describe the old coding, or point into the old file.
bool OutlivesRewriting(const Segment& segment) {
  const std::string_view body(reinterpret_cast<const char*>(segment.body.data()), segment.body.size());
  return segment.marker == kExifSegment || (segment.marker == kProfileSegment && body.starts_with("ICC_PROFILE"));
}

class JpegRewriting {
 public:
  explicit JpegRewriting(std::span<const uint8_t> file) : file_(file), source_(file, HuffmanCodes::kAlreadyChecked) {}
  JpegRewriting(const JpegRewriting&) = delete;
  ~JpegRewriting() {
    jpeg_destroy_compress(&out_);
    jpeg_destroy_decompress(&in_);
  }

  std::vector<uint8_t> Run() {
    return errors_.Try([this] { Transcode(); }) ? sink_.Written() : std::vector<uint8_t>();
  }

 private:
  void Transcode() {
    in_.err = out_.err = &errors_;
    jpeg_create_decompress(&in_);
    in_.src = &source_;
    jpeg_read_header(&in_, TRUE);
    jvirt_barray_ptr* const coefficients = jpeg_read_coefficients(&in_);

    jpeg_create_compress(&out_);
    out_.dest = &sink_;
    jpeg_copy_critical_parameters(&in_, &out_);
    out_.optimize_coding = TRUE;
    jpeg_write_coefficients(&out_, coefficients);
    CopyMetadata();
    jpeg_finish_compress(&out_);
  }

  void CopyMetadata() {
    std::span<const uint8_t> rest = file_.subspan(2);
    for (auto segment = TakeSegment(rest); segment && segment->marker != kStartOfScan; segment = TakeSegment(rest)) {
      if (OutlivesRewriting(*segment)) {
        jpeg_write_marker(&out_, segment->marker, segment->body.data(), segment->body.size());
      }
    }
  }

  std::span<const uint8_t> file_;
  LibjpegErrors errors_;
  JpegSource source_;
  JpegSink sink_;
  jpeg_decompress_struct in_{};
  jpeg_compress_struct out_{};
};

}  // namespace

std::vector<uint8_t> RewriteJpeg(std::span<const uint8_t> file) { return JpegRewriting(file).Run(); }

}  // namespace seekless::image
