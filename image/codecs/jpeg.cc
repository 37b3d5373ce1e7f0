// JPEG as a format of files. Its decoders are in image/jpeg.
#include "image/codecs/decoders.h"
#include "image/jpeg/libjpeg.h"
#include "image/jpeg/markers.h"
#include "image/jpeg/progressive_decoder.h"

namespace seekless::image {
namespace {

ImageMetadata JpegMetadata(std::string_view file) {
  ImageMetadata found;
  for (size_t at = file.find('\xFF'); at < file.size(); at = file.find('\xFF', at)) {
    const uint32_t marker = NumberAt(file, ++at, 1, true);
    if (marker == kStartOfScan) break;
    const bool has_segment =
        marker >= kBaselineFrame && marker != kMarkerPrefix && (marker < kFirstRestart || marker > kEndOfImage);
    if (!has_segment) continue;
    const size_t length = NumberAt(file, at + 1, 2, true);
    const std::string_view segment = Clipped(Clipped(file, at + 1, length), 2);
    if (marker == kExifSegment && segment.starts_with(kExifSignature))
      found.exif += segment.substr(kExifSignature.size());
    if (marker == kExifSegment && segment.starts_with("http://ns.adobe.com/xap/1.0/")) found.xmp = segment;
    at += 1 + length;
  }
  return found;
}

// A sequential JPEG needs entry points to be decoded in part, so this takes only progressive ones.
class JpegPartDecoder : public PartDecoder {
 public:
  bool Decode(std::span<const uint8_t> file, Size size, const Box& box, const TakeStrip& take) override {
    YccRegion* const region = decoder_.Decode(file, size, box);
    if (region == nullptr) return false;
    for (Planes strip = region->NextStrip(); strip.height > 0; strip = region->NextStrip()) take(strip);
    return true;
  }

 private:
  ProgressiveDecoder decoder_;
};

}  // namespace

extern const FileFormat kJpegFormat = {
    .codec = Codec::kJpeg,
    .name = "jpeg",
    .extensions = ".jpg .jpeg .jpe .jfif",
    .begins_file = [](std::string_view head) { return head.starts_with("\xFF\xD8\xFF"); },
    .decode_whole = [](FileFormat::File file, PlaneBuffer& buffer) { return DecodeJpeg(file, buffer); },
    .cost_of_decoding = CostOfJpeg,
    .decode_mask = [](FileFormat::File, PlaneBuffer&) -> Planes { RefuseJpegAsMask(); },
    .find_metadata = JpegMetadata,
    .make_part_decoder = MakePartDecoder<JpegPartDecoder>,
};

}  // namespace seekless::image
