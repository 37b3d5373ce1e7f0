#include "image/pipeline.h"

#include <fmt/core.h>

#include <algorithm>

#include "image/codecs/codecs.h"
#include "image/transform/band_canvas.h"
#include "image/transform/steps/compose.h"
#include "image/transform/steps/views.h"
#include "seekless/error.h"
#include "seekless/internal/wording.h"

namespace seekless::image {
namespace {

Box Enclosing(const Box& a, const Box& b) {
  return {std::min(a.left, b.left), std::min(a.top, b.top), std::max(a.right, b.right), std::max(a.bottom, b.bottom)};
}

void CheckResultSize(const std::vector<Size>& sizes, bool may_differ) {
  for (const Size size : sizes) {
    if (size != sizes.front() && !may_differ) {
      throw UsageError(fmt::format(
          "the transform gives {} x {} or {} x {} pixels at random, but a batch needs one size; add a crop "
          "or a Resize to both sides after the random step, or use batch_size=1 or {}",
          sizes.front().width, sizes.front().height, size.width, size.height, internal::Setting("stack", false)));
    }
    if (PixelsOf(size) > kMaxPixels) {
      throw UsageError(
          fmt::format("the transform gives {} x {} pixels, over the limit of {}", size.width, size.height, kMaxPixels));
    }
  }
}

DataType ResultType(const std::vector<Signature>& results, std::optional<DataType> wanted) {
  const DataType dtype = wanted.value_or(results.front().values.dtype);
  for (const Signature& result : results) {
    if (!wanted && result.values.dtype != dtype) throw UsageError("Views: every view must end in the same dtype");
    if (result.is_stored && dtype != result.values.dtype && !(result.values.is_float() && IsFloat(dtype))) {
      throw UsageError(
          fmt::format("dtype is {}, but the stored pixels leave the transform as {}. dtype only replaces one "
                      "floating-point type with another, and ToDtype makes floats",
                      DataTypeName(dtype), DataTypeName(result.values.dtype)));
    }
    if (result.is_stored) continue;
    if (result.values.is_float() && !IsFloat(dtype)) {
      throw UsageError(
          fmt::format("dtype is {}, but the transform ends in floats; remove ToTensor, ToDtype and Normalize",
                      DataTypeName(dtype)));
    }
    if (!result.values.is_float() && dtype != DataType::kUint8) {
      throw UsageError("dtype is floating-point, but the transform ends in uint8; add ToTensor or ToDtype to it");
    }
  }
  return dtype;
}

// For each view, the Normalization that turns its uint8 pixels into its result. Empty if any view has none.
std::vector<Normalization> Deferrable(const std::vector<Signature>& results, DataType dtype) {
  std::vector<Normalization> deferred;
  for (const Signature& result : results) {
    if (result.is_stored || result.patched || result.values.scale == ValueMap::Scale::kNone) return {};
    Normalization& rest = deferred.emplace_back(Normalization{.dtype = dtype});
    std::copy_n(result.values.mean.begin(), 3, rest.mean);
    std::copy_n(result.values.std.begin(), 3, rest.std);
  }
  return deferred;
}

}  // namespace

Draws DrawsFor(const SampleKey& key, size_t stream) {
  constexpr uint64_t kAugmentation = 0x6175676d656e74;  // "augment": apart from the draws of the epoch plan
  return Draws(internal::Random({kAugmentation, key.seed, key.epoch, key.id, key.repeat, stream}));
}

void CheckPixelCount(Size size) {
  if (size.width <= 0 || size.height <= 0) throw CorruptDataError("the image has no pixels");
  if (PixelsOf(size) > kMaxPixels) throw CorruptDataError("its record says that it is over 180 megapixels");
}

struct Pipeline::Workspace::Scratch {
  Canvas trunk;
  Canvas view;
  BandCanvas bands;
};

Pipeline::Workspace::Workspace() = default;
Pipeline::Workspace::~Workspace() = default;

void Pipeline::Workspace::FreeMemory() { scratch_.reset(); }

struct Pipeline::Program {
  explicit Program(const std::vector<Transform>& steps) : trunk(steps) {
    const std::vector<Transform> flat = trunk.steps();
    for (auto step = flat.begin(); step != flat.end() && views.empty(); ++step) {
      const auto* branch = dynamic_cast<const ViewsStep*>(&step->step());
      if (!branch) continue;
      trunk = ComposeStep({flat.begin(), step});
      const Transform after = transforms::Compose({step + 1, flat.end()});
      for (const Transform& view : branch->views()) views.emplace_back(std::vector{view, after});
    }
  }

  // The signature of each output.
  std::vector<Signature> Check(Signature source, std::optional<PixelType> type) const {
    source.followers = followers;
    if (pixels == PixelMode::kStored) {
      source.is_stored = true;
      source.channels = type ? type->bands : 0;
      source.values.dtype = type ? type->dtype : DataType::kUint8;
    }
    trunk.Check(source);
    std::vector<Signature> results(std::max<size_t>(views.size(), 1), source);
    for (size_t i = 0; i < views.size(); ++i) views[i].Check(results[i]);
    for (const Signature& result : results) CheckResultSize(result.sizes, allows_random_sizes);
    return results;
  }

  void Write(Canvas& canvas, size_t view, const Placer& place, const Company* company) const {
    const Size size = canvas.size();
    canvas.WriteTo({place(view, {canvas.channels(), size.height, size.width}), dtype, channels_last});
    if (company && company->follow) company->follow(view, canvas.geometry());
  }

  DataType DtypeFor(PixelType type) const {
    return type == stored_type ? dtype : ResultType(Check({}, type), wanted_dtype);
  }

  // Nothing is made before a view is written, so each view goes through the trunk by itself.
  void RunOnBands(const EncodedImage& image, const SampleKey& key, const Placer& place, Canvas& canvas,
                  BandCanvas& bands, const Company* company) const {
    const DataType result = DtypeFor(bands.stored_type());
    for (size_t view = 0; view < std::max<size_t>(views.size(), 1); ++view) {
      if (view > 0) bands.Restart();
      canvas.Start(image, company ? company->layout : Layout{image.size}, bands);
      Draws trunk_draws = DrawsFor(key, 0);
      trunk.Apply(canvas, trunk_draws);
      Draws view_draws = DrawsFor(key, view + 1);
      if (!views.empty()) views[view].Apply(canvas, view_draws);
      const Shape shape = {bands.stored_type().bands, bands.size().height, bands.size().width};
      bands.WriteTo({place(view, shape), result, channels_last});
      if (company && company->follow) company->follow(view, canvas.geometry());
    }
  }

  ComposeStep trunk;               // the steps before Views, or all of them
  std::vector<ComposeStep> views;  // each followed by the steps after Views
  DataType dtype = DataType::kUint8;
  std::optional<DataType> wanted_dtype;
  std::optional<PixelMode> pixels;
  std::optional<PixelType> stored_type;
  bool channels_last = false;
  std::optional<double> reducing_gap;
  bool allows_random_sizes = false;
  bool depends_on_source_size = false;
  std::vector<Normalization> deferred;
  Followers followers;
  std::vector<bool> has_int64_masks;  // by view
};

Pipeline::Pipeline(const std::vector<Transform>& steps, const OutputFormat& format) {
  auto program = std::make_unique<Program>(steps);
  program->allows_random_sizes = format.allows_random_sizes;
  program->followers = format.followers;
  program->wanted_dtype = format.dtype;
  program->pixels = format.pixels;
  program->stored_type = format.stored_type;
  const std::vector<Signature> results = program->Check({}, format.stored_type);
  program->dtype = ResultType(results, format.dtype);
  program->channels_last = format.channels_last;
  program->reducing_gap = format.reducing_gap;
  for (const Signature& result : results) {
    program->depends_on_source_size |= result.sizes.empty() || result.source_size_matters;
    program->has_int64_masks.push_back(result.has_int64_masks);
  }
  if (format.defer_normalization) program->deferred = Deferrable(results, program->dtype);
  if (!program->deferred.empty()) program->dtype = DataType::kUint8;
  program_ = std::move(program);
}

Pipeline::~Pipeline() = default;

bool Pipeline::has_views() const { return !program_->views.empty(); }
size_t Pipeline::view_count() const { return program_->has_int64_masks.size(); }
bool Pipeline::has_int64_masks(size_t view) const { return program_->has_int64_masks[view]; }
DataType Pipeline::dtype() const { return program_->dtype; }
DataType Pipeline::DtypeFor(PixelType stored) const { return program_->DtypeFor(stored); }
std::span<const Normalization> Pipeline::deferred() const { return program_->deferred; }
bool Pipeline::depends_on_source_size() const { return program_->depends_on_source_size; }

std::vector<Shape> Pipeline::Shapes(Size source) const {
  std::vector<Shape> shapes;
  for (const Signature& result : program_->Check({.sizes = {source}}, program_->stored_type)) {
    if (result.sizes.empty() && !program_->allows_random_sizes) {
      throw UsageError(
          "the transform draws each image's size at random, but a batch needs one size; add a crop or a Resize to both "
          "sides after the random step, or use batch_size=1 or " +
          internal::Setting("stack", false));
    }
    const auto differs = [&](Size size) { return size != result.sizes.front(); };
    if (result.sizes.empty() || std::any_of(result.sizes.begin(), result.sizes.end(), differs)) return {};
    shapes.push_back({result.channels, result.sizes.front().height, result.sizes.front().width});
  }
  return shapes;
}

void Pipeline::Run(const EncodedImage& image, const SampleKey& key, const Placer& place, Workspace& workspace,
                   const MemoryClaim& claim, const Company* company) const {
  CheckPixelCount(image.size);
  if (!workspace.scratch_) workspace.scratch_ = std::make_unique<Workspace::Scratch>();
  Canvas& trunk = workspace.scratch_->trunk;
  if (program_->pixels == PixelMode::kStored) {
    workspace.scratch_->bands.Start(image, claim);
    return program_->RunOnBands(image, key, place, trunk, workspace.scratch_->bands, company);
  }
  if (!program_->pixels) RefuseIfDeep(image);
  trunk.Start(image, company ? company->layout : Layout{image.size}, program_->reducing_gap, claim);
  Draws trunk_draws = DrawsFor(key, 0);
  program_->trunk.Apply(trunk, trunk_draws);
  const std::vector<ComposeStep>& views = program_->views;
  if (views.empty()) {
    program_->Write(trunk, 0, place, company);
    return;
  }

  const Size size = trunk.geometry().size();
  Box shared = views[0].Footprint(size, DrawsFor(key, 1));
  for (size_t i = 1; i < views.size(); ++i) shared = Enclosing(shared, views[i].Footprint(size, DrawsFor(key, i + 1)));
  // A footprint does not allow for the grid.
  shared = Zoomed(trunk.geometry().layout().grid == 1 ? shared : WholeOf(size), trunk.zoom());
  trunk.Crop(shared);
  for (size_t i = 0; i < views.size(); ++i) {
    Canvas& view = workspace.scratch_->view;
    view.StartFrom(trunk, shared, Zoomed(size, trunk.zoom()));
    Draws draws = DrawsFor(key, i + 1);
    views[i].Apply(view, draws);
    program_->Write(view, i, place, company);
  }
}

}  // namespace seekless::image
