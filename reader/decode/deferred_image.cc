#include "seekless/internal/deferred_image.h"

#include <algorithm>
#include <cstring>
#include <mutex>
#include <optional>
#include <utility>

#include "format/index.h"
#include "image/jpeg/color.h"
#include "image/jpeg/frame.h"
#include "image/pipeline.h"
#include "image/transform/kernels/store.h"
#include "image/transform/step.h"
#include "reader/decode/output.h"
#include "reader/decode/recycling_allocator.h"
#include "reader/decode/stored_image.h"

namespace seekless::internal {
namespace {

constexpr int kMostPendingSteps = 64;

struct ThreadScratch {
  std::unique_ptr<image::Canvas> canvas = std::make_unique<image::Canvas>();
  std::shared_ptr<BatchAllocator> allocator = reader::MakeRecyclingAllocator(0);
  // A transform asks for its first view before it has drawn the second. So if the last file was needed more than once,
  // the next one is decoded whole at its first use.
  bool expects_views = false;
};

ThreadScratch& Scratch() {
  thread_local ThreadScratch scratch;
  return scratch;
}

// The length of a JPEG's segments before its first scan.
size_t HeaderBytes(std::span<const uint8_t> file) {
  const std::optional<image::Frame> frame = image::ParseFrame(file);
  return frame ? frame->scan.data() - file.data() : file.size();
}

}  // namespace

struct StoredFile::Contents {
  Pack pack;
  uint32_t position = 0;
  std::vector<uint8_t> bytes;
  std::vector<uint8_t> decompressed;
  format::Record record;
  image::EncodedImage image;

  // Names the sample in whatever `work` throws.
  template <typename Work>
  auto Naming(const Work& work) const {
    try {
      return work();
    } catch (const CorruptDataError& error) {
      throw pack.index().Damage(position, error.what());
    } catch (const UsageError& error) {
      reader::ThrowRefusal(record.path, record.size, error);
    }
  }
};

StoredFile::StoredFile(Pack pack, int64_t id, std::span<const uint8_t> record) {
  const auto file = std::make_shared<Contents>(Contents{.pack = std::move(pack)});
  const format::Index& index = file->pack.index();
  file->position = index.PositionOf(id);
  file->bytes.assign(record.begin(), record.end());
  if (record.empty()) file->record = index.ReadRecord(file->position, file->bytes);
  file->Naming([&] {
    if (!record.empty()) file->record = index.ParseAt(file->position, file->bytes);
    file->image = reader::StoredImage(file->record, file->decompressed);
    image::CheckPixelCount(file->image.size);
  });
  contents_ = file;
}

std::span<const uint8_t> StoredFile::Bytes(std::vector<uint8_t>& scratch) const {
  if (!IsTiled(contents_->image.codec)) return contents_->image.data;
  scratch = contents_->Naming([&] { return reader::FileOfImage(contents_->image); });
  return scratch;
}

std::string_view StoredFile::path() const { return contents_->record.path; }
int StoredFile::orientation() const { return contents_->image.orientation; }
bool StoredFile::is_tiled() const { return contents_->image.codec == Codec::kTiles; }

bool StoredFile::IsPlainJpeg() const {
  const image::EncodedImage& image = contents_->image;
  constexpr char kMpoSignature[] = "MPF";  // with its zero byte
  return image.codec == Codec::kJpeg && !image.entry_points.empty() &&
         memmem(image.data.data(), HeaderBytes(image.data), kMpoSignature, sizeof(kMpoSignature)) == nullptr;
}

bool StoredFile::IsGray() const {
  return contents_->Naming([&] { return image::BandsOf(contents_->image).type.bands == 1; });
}

void StoredFile::RefuseIfDeep() const {
  contents_->Naming([&] { image::RefuseIfDeep(contents_->image); });
}

// An image has its pixels, or else is a step on its parent, or else is its family's file.
struct DeferredImage::Node {
  // What all images that come from one original share. The mutex guards their nodes too.
  struct Family {
    std::shared_ptr<const StoredFile::Contents> file;
    std::mutex mutex;
    int renderings = 0;
    int decodings = 0;
  };

  // Runs `work` on the thread's canvas, with the family locked.
  template <typename Work>
  void WithCanvas(const Work& work) {
    const std::scoped_lock lock(family->mutex);
    std::unique_ptr<image::Canvas>& canvas = Scratch().canvas;
    if (family->file) {
      family->file->Naming([&] { work(*canvas); });
    } else {
      work(*canvas);
    }
    const Size largest = family->file ? family->file->image.size : canvas->size();
    if (image::PixelsOf(largest) > reader::kMostPixelsToKeepScratchFor) canvas = std::make_unique<image::Canvas>();
  }

  void Draw(image::Canvas& canvas) {
    was_drawn = true;
    if (pixels.data != nullptr) return canvas.Start(pixels);
    if (parent) {
      parent->Draw(canvas);
      image::Draws draws = image::DrawsFor({key[0], key[1], key[2], key[3]}, 0);
      return step->step().Apply(canvas, draws);
    }
    static const image::MemoryClaim kUnbounded;
    ++family->decodings;
    canvas.Start(family->file->image, {family->file->image.size}, std::nullopt, kUnbounded);
  }

  // Makes the pixels and keeps them. They must be uint8.
  void Keep(image::Canvas& canvas) {
    if (pixels.data != nullptr) return;
    Draw(canvas);
    const image::Planes planes = buffer.Reset(canvas.channels(), canvas.size());
    canvas.WriteTo({reinterpret_cast<std::byte*>(planes.data), DataType::kUint8, false});
    pixels = planes;
    parent.reset();
  }

  // Keeps the pixels of the nearest image that has been made before, so that no work is done more than twice.
  void KeepWhatIsShared(image::Canvas& canvas) {
    Node* node = this;
    while (node->parent && (!node->was_drawn || node->values.is_float())) node = node->parent.get();
    bool is_shared = node->was_drawn;
    if (family->file) {
      const bool is_first = ++family->renderings == 1;
      is_shared |= std::exchange(Scratch().expects_views, !is_first) && is_first;
    }
    if (is_shared) node->Keep(canvas);
  }

  std::shared_ptr<Family> family;
  int channels = 3;
  std::optional<Size> size;  // unknown while the draws may decide it
  image::ValueMap values;
  std::shared_ptr<Node> parent;
  std::optional<Transform> step;
  Key key = {};
  int pending_steps = 0;
  bool was_drawn = false;
  image::PlaneBuffer buffer;
  image::Planes pixels;
};

DeferredImage::DeferredImage(StoredFile file) : node_(std::make_shared<Node>()) {
  node_->family = std::make_shared<Node::Family>();
  node_->size = file.contents_->image.size;
  node_->family->file = std::move(file.contents_);
}

DeferredImage::DeferredImage(Shape shape, std::span<const uint8_t> pixels) : node_(std::make_shared<Node>()) {
  const Size size = {shape.width, shape.height};
  if ((shape.channels != 1 && shape.channels != 3) || std::min(size.width, size.height) <= 0 ||
      image::PixelsOf(size) > image::kMaxPixels || pixels.size() != shape.elements()) {
    throw UsageError("an image must have one or three channels of 8 bits, and from one pixel to 180 million");
  }
  node_->family = std::make_shared<Node::Family>();
  node_->channels = shape.channels;
  node_->size = size;
  node_->pixels = node_->buffer.Reset(shape.channels, size);
  if (shape.channels == 1) {
    std::ranges::copy(pixels, node_->pixels.data);
    return;
  }
  for (int y = 0; y < size.height; ++y) image::DeinterleaveRgb(&pixels[size_t{3} * size.width * y], node_->pixels, y);
}

void DeferredImage::Check(const Transform& step) {
  image::Signature any_image;
  step.step().Check(any_image);
}

DeferredImage DeferredImage::Then(const Transform& step, const Key& key) const {
  if (node_->values.is_float()) throw UsageError("no step can follow one that made a deferred image floating-point");
  const Shape input = shape();
  image::Signature result = {.channels = input.channels, .sizes = {{input.width, input.height}}};
  const auto check = [&] { step.step().Check(result); };
  node_->family->file ? node_->family->file->Naming(check) : check();

  const bool is_long = node_->pending_steps == kMostPendingSteps;
  if (is_long) node_->WithCanvas([&](image::Canvas& canvas) { node_->Keep(canvas); });
  return DeferredImage(
      std::make_shared<Node>(Node{.family = node_->family,
                                  .channels = result.channels,
                                  .size = result.sizes.size() == 1 ? std::optional(result.sizes[0]) : std::nullopt,
                                  .values = result.values,
                                  .parent = node_,
                                  .step = step,
                                  .key = key,
                                  .pending_steps = is_long ? 1 : node_->pending_steps + 1}));
}

Shape DeferredImage::shape() const {
  if (node_->size) return {node_->channels, node_->size->height, node_->size->width};
  if (node_->values.is_float()) return Render(false).shape;
  node_->WithCanvas([&](image::Canvas& canvas) {
    if (node_->pixels.data == nullptr) node_->KeepWhatIsShared(canvas);
    node_->Keep(canvas);
  });
  return {node_->channels, node_->pixels.height, node_->pixels.width};
}

Images DeferredImage::Render(bool channels_last) const {
  Images out = {.count = 1, .dtype = node_->values.dtype, .channels_last = channels_last};
  node_->WithCanvas([&](image::Canvas& canvas) {
    node_->KeepWhatIsShared(canvas);
    node_->Draw(canvas);
    if (image::PixelsOf(canvas.size()) > image::kMaxPixels) canvas.Pixels();  // for its refusal
    out.shape = {canvas.channels(), canvas.size().height, canvas.size().width};
    out.data = Scratch().allocator->Allocate(out.bytes());
    canvas.WriteTo({out.data.get(), out.dtype, channels_last, /*is_read_soon=*/true});
  });
  return out;
}

int DeferredImage::decodings() const {
  const std::scoped_lock lock(node_->family->mutex);
  return node_->family->decodings;
}

void CopyIntoBatch(std::span<const uint8_t> image, uint8_t* place) { image::CopyAroundCache(image, place); }

}  // namespace seekless::internal
