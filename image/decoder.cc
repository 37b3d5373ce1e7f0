#include "image/decoder.h"

#include <fmt/core.h>

#include <map>
#include <utility>

#include "image/codecs/codecs.h"
#include "image/codecs/orientation.h"
#include "image/codecs/tiled_bands.h"
#include "image/codecs/tiled_image.h"
#include "image/jpeg/indexer.h"
#include "image/jpeg/region_decoder.h"
#include "image/reduction.h"
#include "seekless/error.h"

namespace seekless::image {
namespace {

bool TakesFastPath(const EncodedImage& image) { return image.codec == Codec::kJpeg && !image.entry_points.empty(); }

int ReductionFor(const EncodedImage& image, const Resampling& resampling, std::optional<double> reducing_gap) {
  return reducing_gap && TakesFastPath(image) ? ChooseReduction(resampling, *reducing_gap) : 1;
}

bool StreamsToResampler(const EncodedImage& image, const Resampling& resampling) {
  return image.orientation == 1 && Resampler::TakesStrips(resampling);
}

// What the region decoder holds of a box of this many pixels: its luma, and its chroma as subsampled.
uint64_t RegionBytes(const Frame& frame, uint64_t pixels) {
  return pixels + (frame.components - 1) * pixels / frame.subsampling().width / frame.subsampling().height;
}

}  // namespace

void CheckOrientation(const EncodedImage& image) {
  if (image.orientation >= 1 && image.orientation <= 8) return;
  throw CorruptDataError(fmt::format("the orientation is {}, not one of 1 to 8", image.orientation));
}

void CheckStatedSize(const EncodedImage& image, Size stored) {
  const Size actual = OrientedSize(stored, image.orientation);
  if (actual == image.size) return;
  throw CorruptDataError(fmt::format("the image is {} x {}, but its record says {} x {}", actual.width, actual.height,
                                     image.size.width, image.size.height));
}

// Boxes refer to the image as reduced, which only the fast path can do.
struct Decoder::Scratch {
  // Feeds the pixels of `box`, which refers to the stored image, to the resampler that `start` starts. That is called
  // only once the image has proved to be of its stated size, and again if the decoding has to begin anew.
  template <class Start>
  void Stream(const EncodedImage& image, int reduction, const Box& box, const Start& start) {
    if (image.codec == Codec::kTiles) {
      const TiledImage tiled(image.data, image.fetch);
      CheckStatedSize(image, tiled.size());
      const Planes pixels = tiled.Decode(box, tiles, whole);
      start();
      resampler.Feed(pixels);
      return;
    }
    if (image.codec == Codec::kTiledBands) {
      const TiledBands tiled(image.data, image.fetch);
      CheckStatedSize(image, tiled.size());
      const Planes pixels = whole.Reset(3, box.size());
      BandsToRgb(tiled.Decode(box, tiles, bands), tiled.info().is_rgb, pixels);
      start();
      resampler.Feed(pixels);
      return;
    }
    if (!TakesFastPath(image)) {
      if (StreamPart(image, box, start)) return;
      const Planes pixels = DecodeWhole(image.codec, image.data, whole);
      CheckStatedSize(image, pixels.size());
      start();
      resampler.Feed(pixels.Crop(box));
      return;
    }
    const std::optional<Frame> frame = ParseFrame(image.data);
    if (!frame) throw CorruptDataError("the JPEG's header is damaged, or not of a kind that has entry points");
    CheckStatedSize(image, frame->size);
    YccRegion& region = region_decoder.Decode(*frame, EntryTable(*frame, image.entry_points), box, reduction);
    start();
    for (Planes strip = region.NextStrip(); strip.height > 0; strip = region.NextStrip()) resampler.Feed(strip);
  }

  // Does the same with the format's PartDecoder. Returns false if there is none, or it declines the file.
  template <class Start>
  bool StreamPart(const EncodedImage& image, const Box& box, const Start& start) {
    if (SniffCodec(image.data) != image.codec || FormatOf(image.codec).make_part_decoder == nullptr) return false;
    std::unique_ptr<PartDecoder>& decoder = part_decoders[image.codec];
    if (!decoder) decoder = FormatOf(image.codec).make_part_decoder();
    bool has_started = false;
    const auto take = [&](const Planes& strip) {
      if (!std::exchange(has_started, true)) start();
      resampler.Feed(strip);
    };
    return decoder->Decode(image.data, OrientedSize(image.size, image.orientation), box, std::cref(take));
  }

  // The pixels under a box of the oriented image, still as the file stores them.
  Planes DecodeStored(const EncodedImage& image, int reduction, const Box& box) {
    const Box stored_box = StoredBox(box, ReducedSize(image.size, reduction), image.orientation);
    Planes pixels;
    Stream(image, reduction, stored_box, [&] {
      pixels = stored.Reset(3, stored_box.size());
      resampler.Start(Unscaled(stored_box), pixels);
    });
    return pixels;
  }

  RegionDecoder region_decoder;
  std::map<Codec, std::unique_ptr<PartDecoder>> part_decoders;
  JpegIndexer indexer;
  Resampler resampler;
  TileDecoder tiles;
  PlaneBuffer whole;
  PlaneBuffer bands;
  Planes inspected;
  PlaneBuffer stored;
  PlaneBuffer oriented;
};

Decoder::Decoder() : scratch_(std::make_unique<Scratch>()) {}
Decoder::~Decoder() = default;

void Decoder::Decode(const EncodedImage& image, const Box& box, const Planes& out) {
  if (image.orientation == 1) return Render(image, Unscaled(box), out);
  CheckOrientation(image);
  CopyOriented(scratch_->DecodeStored(image, 1, box), image.orientation, out);
}

void Decoder::Render(const EncodedImage& image, Resampling resampling, const Planes& out,
                     std::optional<double> reducing_gap) {
  CheckOrientation(image);
  const int reduction = ReductionFor(image, resampling, reducing_gap);
  if (reduction > 1) resampling = ReducedResampling(resampling, reduction, image.size, image.orientation);
  const Box region = NeededRegion(resampling);
  if (StreamsToResampler(image, resampling)) {
    scratch_->Stream(image, reduction, region, [&] { scratch_->resampler.Start(resampling, out); });
    return;
  }
  const Planes stored = scratch_->DecodeStored(image, reduction, region);
  const Planes pixels = scratch_->oriented.Reset(3, region.size());
  CopyOriented(stored, image.orientation, pixels);
  scratch_->resampler.Run(pixels, region, resampling, out);
}

uint64_t Decoder::BytesToRender(const EncodedImage& image, const Resampling& resampling,
                                std::optional<double> reducing_gap) {
  constexpr int64_t kFewPixels = 1 << 20;
  if (PixelsOf(image.size) <= kFewPixels) return 0;
  const int reduction = ReductionFor(image, resampling, reducing_gap);
  const uint64_t pixels = PixelsOf(NeededRegion(resampling).size()) / reduction / reduction;
  const uint64_t copies = StreamsToResampler(image, resampling) ? 0 : 2 * 3 * pixels;  // as stored, and oriented
  if (image.codec == Codec::kTiles) return 3 * pixels + copies;
  if (image.codec == Codec::kTiledBands) {
    return (3 + BytesOf(TiledBands(image.data, image.fetch).info().type, {1, 1})) * pixels + copies;
  }
  if (!TakesFastPath(image)) return CostOfDecoding(image.codec, image.data).bytes + copies;
  const std::optional<Frame> frame = reduction == 1 ? ParseFrame(image.data) : std::nullopt;
  return (frame ? RegionBytes(*frame, pixels) : 3 * pixels) + copies;
}

EncodedImage Decoder::Inspect(std::span<const uint8_t> file, std::vector<uint8_t>& entry_points, Proof proof) {
  entry_points.clear();
  if (file.empty()) throw CorruptDataError("the file is empty");
  const std::optional<Codec> codec = SniffCodec(file);
  if (!codec) throw CorruptDataError("the file is not a JPEG, PNG, WebP, BMP, TIFF, PNM or GIF image");
  Scratch& scratch = *scratch_;
  scratch.inspected = codec == Codec::kJpeg
                          ? scratch.indexer.Index(file, proof, scratch.region_decoder, scratch.whole, entry_points)
                          : DecodeWhole(*codec, file, scratch.whole);
  return {.codec = *codec, .size = scratch.inspected.size(), .data = file, .entry_points = entry_points};
}

Planes Decoder::inspected() const { return scratch_->inspected; }

DecodingCost Decoder::CostOfInspecting(std::span<const uint8_t> file) {
  const std::optional<Codec> codec = SniffCodec(file);
  if (!codec) return {};
  const std::optional<Frame> frame = codec == Codec::kJpeg ? ParseFrame(file) : std::nullopt;
  if (!frame) return CostOfDecoding(*codec, file);
  // The indexer copies the scan and lists the MCUs, in a vector that doubles. Then it may decode twice.
  DecodingCost cost = DecodingCost::PerPixel(frame->size, 3);
  const uint64_t mcus = static_cast<uint64_t>(frame->mcu_columns()) * frame->mcu_rows();
  cost.bytes += file.size() + 2 * mcus * sizeof(EntryPoint) + RegionBytes(*frame, cost.pixels());
  return cost;
}

}  // namespace seekless::image
