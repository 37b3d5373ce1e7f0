#include "benchmarks/kernels/corpus.h"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <utility>

#include "image/codecs/codecs.h"

namespace seekless::benchmarks {
namespace {

constexpr int kCropSide = 224;
constexpr int kShortSide = 256;
constexpr int kQuality = 90;

Box Whole(Size size) { return {0, 0, size.width, size.height}; }

Size WithShortSide(Size size) {
  const int shorter = std::min(size.width, size.height);
  return {size.width * kShortSide / shorter, size.height * kShortSide / shorter};
}

void AddFile(std::vector<uint8_t> file, image::Decoder& decoder, Corpus& corpus) {
  StoredJpeg jpeg{.file = std::move(file)};
  const image::EncodedImage image = decoder.Inspect(jpeg.file, jpeg.entry_points);
  jpeg.size = image.size;
  if (image.codec == Codec::kJpeg) corpus.jpegs.push_back(std::move(jpeg));
}

Corpus ReadPhotographs(const std::filesystem::path& folder) {
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.is_regular_file()) paths.push_back(entry.path());
  }
  std::sort(paths.begin(), paths.end());
  Corpus corpus{.label = "real images"};
  image::Decoder decoder;
  for (const auto& path : paths) {
    std::vector<uint8_t> file(std::filesystem::file_size(path));
    std::ifstream(path, std::ios::binary).read(reinterpret_cast<char*>(file.data()), std::ssize(file));
    AddFile(std::move(file), decoder, corpus);
  }
  return corpus;
}

// Waves under noise, which compress about as badly as a detailed photograph.
Corpus GeneratePhotographs() {
  Corpus corpus{.label = "generated images"};
  internal::Random random{1};
  image::Decoder decoder;
  image::PlaneBuffer buffer;
  const image::Planes picture = buffer.Reset(3, {500, 375});
  for (int i = 0; i < 100; ++i) {
    const double frequency = 0.2 * random.Uniform();
    const uint64_t noise = 8 + random.Below(56);
    for (int c = 0; c < picture.channels; ++c) {
      for (int y = 0; y < picture.height; ++y) {
        for (int x = 0; x < picture.width; ++x) {
          const auto wave = static_cast<int>(90 * std::sin(frequency * (x + c * y)));
          picture.Row(c, y)[x] = 96 + wave + random.Below(noise);
        }
      }
    }
    AddFile(image::EncodeJpeg(picture, 96), decoder, corpus);
  }
  return corpus;
}

Corpus Rescale(const Corpus& originals, Size (*new_size)(Size)) {
  Corpus corpus{.label = originals.label};
  image::Decoder decoder;
  image::PlaneBuffer buffer;
  for (const StoredJpeg& jpeg : originals.jpegs) {
    const Size size = new_size(jpeg.size);
    const image::Planes pixels = buffer.Reset(3, size);
    decoder.Render(jpeg.image(), {.source = Whole(jpeg.size), .scaled = size, .window = Whole(size)}, pixels);
    AddFile(image::EncodeJpeg(pixels, kQuality), decoder, corpus);
  }
  return corpus;
}

}  // namespace

const Corpus& Photographs() {
  const char* root = std::getenv("SEEKLESS_TEST_IMAGES");
  static const Corpus corpus =
      root != nullptr ? ReadPhotographs(std::filesystem::path(root) / "imagenet-400") : GeneratePhotographs();
  return corpus;
}

const Corpus& ResizedPhotographs() {
  static const Corpus corpus = Rescale(Photographs(), WithShortSide);
  return corpus;
}

const Corpus& Thumbnails() {
  static const Corpus corpus = Rescale(Photographs(), [](Size) { return Size{32, 32}; });
  return corpus;
}

image::Resampling TrainingCrop(internal::Random& random, Size size) {
  Box source = Whole(size);
  for (int attempt = 0; attempt < 10; ++attempt) {
    const double area = (0.08 + 0.92 * random.Uniform()) * size.width * size.height;
    const double ratio = std::pow(4.0 / 3, 2 * random.Uniform() - 1);
    const auto width = static_cast<int>(std::lround(std::sqrt(area * ratio)));
    const auto height = static_cast<int>(std::lround(std::sqrt(area / ratio)));
    if (width < 1 || height < 1 || width > size.width || height > size.height) continue;
    const auto left = static_cast<int>(random.Below(size.width - width + 1));
    const auto top = static_cast<int>(random.Below(size.height - height + 1));
    source = {left, top, left + width, top + height};
    break;
  }
  const Size scaled{kCropSide, kCropSide};
  return {.source = source, .scaled = scaled, .window = Whole(scaled), .flip = random.Below(2) == 0};
}

image::Resampling ValidationCrop(internal::Random& /*random*/, Size size) {
  const Size scaled = WithShortSide(size);
  const int left = (scaled.width - kCropSide) / 2;
  const int top = (scaled.height - kCropSide) / 2;
  return {.source = Whole(size), .scaled = scaled, .window = {left, top, left + kCropSide, top + kCropSide}};
}

image::Resampling RandomFlip(internal::Random& random, Size size) {
  return {.source = Whole(size), .scaled = size, .window = Whole(size), .flip = random.Below(2) == 0};
}

}  // namespace seekless::benchmarks
