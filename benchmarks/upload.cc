// How fast batches of 256 x 3 x 224 x 224 reach a CUDA device, as floats and as bytes that are normalised there.
#include <benchmark/benchmark.h>

#include <cstdio>
#include <optional>
#include <vector>

#include "seekless/cuda.h"

namespace seekless {
namespace {

constexpr size_t kBatchSize = 256;

// Upload waits when the device is a few batches behind, so over many batches this loop runs at the device's pace.
void Upload(benchmark::State& state, bool pinned, DataType sent, std::optional<DataType> normalized) {
  cuda::Uploader uploader;
  Images images{.count = kBatchSize, .shape = {3, 224, 224}, .dtype = sent};
  const auto pageable = std::make_shared<std::vector<std::byte>>(pinned ? 0 : images.bytes());
  images.data =
      pinned ? uploader.allocator()->Allocate(images.bytes()) : std::shared_ptr<std::byte>(pageable, pageable->data());
  for (size_t i = 0; i < images.bytes(); ++i) images.data.get()[i] = static_cast<std::byte>(i * 2654435761U >> 24);
  const std::vector<int64_t> labels(kBatchSize);
  std::vector<Normalization> rules;
  if (normalized) rules.push_back({.dtype = *normalized});
  const auto upload = [&] { uploader.Upload({&images, 1}, labels, rules); };

  for (int warm_up = 0; warm_up < 32; ++warm_up) upload();  // fills the pools and the queue
  while (state.KeepRunning()) upload();
  state.SetItemsProcessed(state.iterations() * static_cast<int64_t>(kBatchSize));
  state.SetBytesProcessed(state.iterations() * static_cast<int64_t>(images.bytes()));
}

void OverManyBatches(benchmark::internal::Benchmark* run) {
  run->Iterations(300)->UseRealTime()->Unit(benchmark::kMillisecond);
}

BENCHMARK_CAPTURE(Upload, float32_pageable, false, DataType::kFloat32, std::nullopt)->Apply(OverManyBatches);
BENCHMARK_CAPTURE(Upload, float32_pinned, true, DataType::kFloat32, std::nullopt)->Apply(OverManyBatches);
BENCHMARK_CAPTURE(Upload, uint8_pinned, true, DataType::kUint8, std::nullopt)->Apply(OverManyBatches);
BENCHMARK_CAPTURE(Upload, uint8_to_float32, true, DataType::kUint8, DataType::kFloat32)->Apply(OverManyBatches);
BENCHMARK_CAPTURE(Upload, uint8_to_bfloat16, true, DataType::kUint8, DataType::kBfloat16)->Apply(OverManyBatches);

}  // namespace
}  // namespace seekless

int main(int argc, char** argv) {
  if (seekless::cuda::DeviceCount() == 0) {
    std::puts("Skipped: there is no CUDA device, or this build has no CUDA Toolkit.");
    return 0;
  }
  benchmark::Initialize(&argc, argv);
  if (benchmark::ReportUnrecognizedArguments(argc, argv)) return 2;
  benchmark::RunSpecifiedBenchmarks();
  return 0;
}
