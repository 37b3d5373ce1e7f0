// JPEG as a format of files. Its decoders are in image/jpeg.
#include "image/codecs/decoders.h"
#include "image/jpeg/libjpeg.h"
#include "image/jpeg/markers.h"
#include "image/jpeg/progressive_decoder.h"

namespace seekless::image {
namespace {

// Calls `visit(marker, body)` for each segment before the first scan.
template <typename Visit>
void ForEachJpegSegment(std::string_view file, const Visit& visit) {
  for (size_t at = file.find('\xFF'); at < file.size(); at = file.find('\xFF', at)) {
    const uint32_t marker = NumberAt(file, ++at, 1, true);
    if (marker == kStartOfScan) break;
    const bool has_segment =
        marker >= kBaselineFrame && marker != kMarkerPrefix && (marker < kFirstRestart || marker > kEndOfImage);
    if (!has_segment) continue;
    const size_t length = NumberAt(file, at + 1, 2, true);
    visit(marker, Clipped(Clipped(file, at + 1, length), 2));
    at += 1 + length;
  }
}

ImageMetadata JpegMetadata(std::string_view file) {
  ImageMetadata found;
  ForEachJpegSegment(file, [&](uint32_t marker, std::string_view segment) {
    if (marker != kExifSegment) return;
    if (segment.starts_with(kExifSignature)) found.exif += segment.substr(kExifSignature.size());
    if (segment.starts_with("http://ns.adobe.com/xap/1.0/")) found.xmp = segment;
  });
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

// Every colour model but grey gives RGB.
BandInfo DescribeJpegBands(std::span<const uint8_t> file) {
  constexpr size_t kComponentsAt = 5;
  bool is_grey = false;
  ForEachJpegSegment(AsChars(file), [&](uint32_t marker, std::string_view segment) {
    const bool is_frame = marker == kBaselineFrame || (marker < kFirstRestart && marker % 4 != 0);
    if (is_frame) is_grey = NumberAt(segment, kComponentsAt, 1, true) == 1;
  });
  return BandInfo::OfPicture(is_grey ? 1 : 3, /*is_wide=*/false);
}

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
    .describe_bands = DescribeJpegBands,
};

}  // namespace seekless::image
