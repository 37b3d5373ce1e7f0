// The time that one core takes for one image, at each stage from the stored JPEG to the batch.
#include <benchmark/benchmark.h>

#include "benchmarks/kernels/corpus.h"
#include "image/jpeg/libjpeg.h"
#include "image/jpeg/region_decoder.h"
#include "image/jpeg/scan_walker.h"

namespace seekless::benchmarks {
namespace {

using CorpusSource = const Corpus& (*)();
using Crop = image::Resampling (*)(internal::Random&, Size);

// Times `work(jpeg)` over whole passes of the corpus, since the images differ widely.
template <class Work>
void ForEachJpeg(benchmark::State& state, const Corpus& corpus, const Work& work) {
  while (state.KeepRunningBatch(std::ssize(corpus.jpegs))) {
    for (const StoredJpeg& jpeg : corpus.jpegs) work(jpeg);
  }
  state.SetLabel(corpus.label);
}

void Render(benchmark::State& state, CorpusSource corpus, Crop crop) {
  // A batch is larger than the core's own caches, and so is this.
  constexpr size_t kBatchImages = 64;
  std::vector<image::PlaneBuffer> batch(kBatchImages);
  size_t rendered = 0;
  internal::Random random{0};
  image::Decoder decoder;
  ForEachJpeg(state, corpus(), [&](const StoredJpeg& jpeg) {
    const image::Resampling resampling = crop(random, jpeg.size);
    decoder.Render(jpeg.image(), resampling, batch[rendered++ % kBatchImages].Reset(3, resampling.window.size()));
  });
}

// Huffman decoding and the inverse DCT under a training crop.
void DecodeBlocks(benchmark::State& state) {
  internal::Random random{0};
  const auto decoder = std::make_unique<image::RegionDecoder>();
  ForEachJpeg(state, Photographs(), [&](const StoredJpeg& jpeg) {
    const std::optional<image::Frame> frame = image::ParseFrame(jpeg.file);
    if (!frame || jpeg.entry_points.empty()) return;
    decoder->Decode(*frame, image::EntryTable(*frame, jpeg.entry_points), TrainingCrop(random, jpeg.size).source);
  });
}

void Resize(benchmark::State& state, Interpolation filter) {
  internal::Random random{0};
  image::Resampler resampler;
  image::PlaneBuffer in;
  image::PlaneBuffer out;
  ForEachJpeg(state, Photographs(), [&](const StoredJpeg& jpeg) {
    image::Resampling resampling = TrainingCrop(random, jpeg.size);
    resampling.filter = filter;
    resampler.Run(in.Reset(3, resampling.source.size()), resampling.source, resampling,
                  out.Reset(3, resampling.scaled));
  });
}

void DecodeWithLibjpeg(benchmark::State& state) {
  image::PlaneBuffer buffer;
  ForEachJpeg(state, Photographs(),
              [&](const StoredJpeg& jpeg) { DecodeJpeg(jpeg.file, buffer, image::HuffmanCodes::kAlreadyChecked); });
}

void FindEntryPoints(benchmark::State& state) {
  const auto walker = std::make_unique<image::ScanWalker>();
  ForEachJpeg(state, Photographs(), [&](const StoredJpeg& jpeg) {
    if (const std::optional<image::Frame> frame = image::ParseFrame(jpeg.file)) walker->Walk(*frame);
  });
}

void Inspect(benchmark::State& state) {
  image::Decoder decoder;
  std::vector<uint8_t> entry_points;
  ForEachJpeg(state, Photographs(), [&](const StoredJpeg& jpeg) { decoder.Inspect(jpeg.file, entry_points); });
}

constexpr benchmark::TimeUnit kUnit = benchmark::kMicrosecond;
BENCHMARK_CAPTURE(Render, training, Photographs, TrainingCrop)->Unit(kUnit);
BENCHMARK_CAPTURE(Render, validation, Photographs, ValidationCrop)->Unit(kUnit);
BENCHMARK_CAPTURE(Render, training_resized_pack, ResizedPhotographs, TrainingCrop)->Unit(kUnit);
BENCHMARK_CAPTURE(Render, thumbnail_flip, Thumbnails, RandomFlip)->Unit(kUnit);
BENCHMARK(DecodeBlocks)->Unit(kUnit);
BENCHMARK_CAPTURE(Resize, nearest, Interpolation::kNearest)->Unit(kUnit);
BENCHMARK_CAPTURE(Resize, bilinear, Interpolation::kBilinear)->Unit(kUnit);
BENCHMARK_CAPTURE(Resize, bicubic, Interpolation::kBicubic)->Unit(kUnit);
BENCHMARK(DecodeWithLibjpeg)->Unit(kUnit);
BENCHMARK(FindEntryPoints)->Unit(kUnit);
BENCHMARK(Inspect)->Unit(kUnit);

}  // namespace
}  // namespace seekless::benchmarks
