// The input loop of a C++ trainer: two shuffled epochs, uploaded to the GPU where there is one.
//
//   cmake -S examples/cpp -B build/example -DCMAKE_PREFIX_PATH=PREFIX && cmake --build build/example
//   build/example/read_pack train.pack
#include <seekless/cuda.h>
#include <seekless/reader.h>

#include <exception>
#include <iostream>
#include <optional>

namespace {

void ReadTwoEpochs(const seekless::Pack& pack) {
  namespace T = seekless::transforms;
  seekless::ReaderOptions options;
  options.batch_size = 64;
  options.shuffle = true;
  options.transform = {T::RandomResizedCrop({224, 224}), T::RandomHorizontalFlip(), T::ToTensor(),
                       T::Normalize({0.485, 0.456, 0.406}, {0.229, 0.224, 0.225})};

  std::optional<seekless::cuda::Uploader> uploader;
  if (seekless::cuda::DeviceCount() > 0) {
    options.allocator = uploader.emplace(/*device=*/0).allocator();
    options.defer_normalization = true;
  }

  seekless::Reader reader(pack, options);
  for (int epoch = 0; epoch < 2; ++epoch) {
    size_t images = 0;
    reader.Start();
    while (std::optional<seekless::Batch> batch = reader.Next()) {
      if (uploader) {
        const seekless::cuda::DeviceBatch ready = uploader->Upload(*batch).On(/*stream=*/nullptr);
        images += ready.size();  // Queue the step here, on ready.images().data and ready.labels().
      } else {
        images += batch->size();  // Run the step here, on batch->images().data and batch->labels().
      }
    }
    std::cout << "epoch " << epoch << ": " << images << " images in " << reader.size() << " batches on the "
              << (uploader ? "GPU" : "CPU") << "\n";
  }
  std::cout << reader.Stats().advice << "\n";
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 2) {
    std::cerr << "usage: read_pack PACK\n";
    return 2;
  }
  try {
    ReadTwoEpochs(seekless::Pack(argv[1]));
  } catch (const std::exception& error) {
    std::cerr << "read_pack: " << error.what() << "\n";
    return 1;
  }
  return 0;
}
