#include "reader/decode/sample_writer.h"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

#include "format/fields.h"
#include "image/codecs/codecs.h"
#include "image/transform/boxes.h"
#include "image/transform/moves.h"
#include "image/transform/steps/fit_to_bucket.h"
#include "reader/decode/stored_image.h"
#include "seekless/internal/field_kinds.h"
#include "seekless/internal/wording.h"

namespace seekless::reader {
namespace {

Size SizeOfShape(const Shape& shape) { return {shape.width, shape.height}; }

Shape ZoomedShape(const Shape& shape, image::Zoom zoom) {
  const Size size = image::Zoomed(SizeOfShape(shape), zoom);
  return {shape.channels, size.height, size.width};
}

}  // namespace

BatchArrays::BatchArrays(const Output& output, size_t samples, const AllocateBuffer& allocate, size_t bucket)
    : count(samples) {
  const std::vector<Shape>& shapes = output.ShapesIn(bucket);
  const size_t slots = count * output.view_count();
  const auto images_of = [&](image::Zoom zoom, std::optional<PixelType> stored) {
    std::vector<Images> all(shapes.empty() ? slots : 0);
    for (const Shape& shape : shapes) {
      Images& view =
          all.emplace_back(Images{nullptr, count, ZoomedShape(shape, zoom), output.dtype(), output.channels_last});
      if (stored) view.shape.channels = stored->bands;
      if (stored) view.dtype = output.pipeline->DtypeFor(*stored);
      view.data = allocate(view.bytes(), view.shape);
    }
    return all;
  };
  const auto masks_of = [&](const Field& field) {
    std::vector<Values> all(shapes.empty() ? slots : 0);
    for (size_t view = 0; view < shapes.size(); ++view) {
      const Shape& shape = shapes[view];
      Values& masks = all.emplace_back(MasksOf(field, output.has_int64_masks(view), count, SizeOfShape(shape)));
      masks.data = allocate(masks.bytes, shape);
    }
    return all;
  };

  if (output.pipeline) views = images_of({}, std::nullopt);
  for (const ChosenField& chosen : output.fields) {
    Target& target = targets.emplace_back(Target{chosen.field.name, chosen.field.kind});
    if (internal::About(target.kind).is_text()) {
      target.texts.resize(count);
    } else if (target.kind == FieldKind::kBoxes) {
      target.boxes.resize(slots);
    } else if (target.kind == FieldKind::kMask) {
      target.masks = masks_of(chosen.field);
    } else if (target.kind == FieldKind::kImage) {
      target.images = images_of(chosen.zoom,
                                output.pixels == PixelMode::kStored ? std::optional(chosen.stored_type) : std::nullopt);
    } else if (!format::HasOneShape(chosen.field)) {
      target.arrays.resize(count);
    } else {
      target.values = NumbersOf(chosen.field, count);
      target.values.data = allocate(std::max(target.values.bytes, count), {});  // an array may be empty
    }
  }
}

void BatchArrays::StackWhereShapesAgree(const AllocateBuffer& allocate) {
  for (Target& target : targets) {
    const auto differs = [&](const Array& array) { return array.shape != target.arrays.front().shape; };
    if (target.arrays.empty() || std::ranges::any_of(target.arrays, differs)) continue;
    target.values = NumbersOf({.dtype = target.arrays.front().dtype, .shape = target.arrays.front().shape}, count);
    target.values.data = allocate(std::max(target.values.bytes, count), {});
    auto* out = reinterpret_cast<uint8_t*>(target.values.data.get());
    for (const Array& array : target.arrays) out = std::ranges::copy(array.bytes, out).out;
    target.arrays.clear();
  }
}

void SampleWriter::Write(const image::EncodedImage& image, const image::SampleKey& key) {
  const Output& output = context_.output;
  const image::Layout layout = ReadFields();
  if (output.pipeline) {
    const DataType dtype = DtypeOf(image, *output.pipeline, context_.batch.views);
    // The lambdas are small, so that std::function allocates nothing.
    const image::Pipeline::Company company = {
        layout, [this](size_t view, const image::Geometry& geometry) { Follow(view, geometry); }};
    const auto place = [this, dtype](size_t view, const Shape& shape) {
      // The batch's shapes come from the sizes in the index, so the record contradicts that.
      if (const Shape& held = context_.batch.views[view].shape; !context_.output.shapes.empty() && shape != held) {
        throw CorruptDataError(fmt::format("the transform makes it {} x {} pixels, but the batch holds {} x {}",
                                           shape.width, shape.height, held.width, held.height));
      }
      return PlaceOf(context_.batch.views, view, shape, dtype);
    };
    output.pipeline->Run(image, key, place, context_.scratch.workspace, context_.claim, &company);
  } else if (output.followers.any()) {
    image::Geometry unchanged;
    unchanged.Start(layout);
    Follow(0, unchanged);
  }
  for (size_t i = 0; i < output.fields.size(); ++i) {
    Target& target = context_.batch.targets[i];
    if (target.kind != FieldKind::kImage) continue;
    InField(target.name, [&] { WriteSecondImage(output.fields[i], layout, key, target); });
  }
}

format::Bytes SampleWriter::StoredValue(const ChosenField& chosen) const {
  return values_.Find(*chosen.number, record_);
}

// Writes the fields that no step changes, and notes what the steps must know of the others.
image::Layout SampleWriter::ReadFields() {
  image::Layout layout = {record_.size};
  for (size_t i = 0; i < context_.output.fields.size(); ++i) {
    const ChosenField& chosen = context_.output.fields[i];
    Target& target = context_.batch.targets[i];
    if (chosen.built_in != BuiltIn::kNone) {
      if (chosen.built_in == BuiltIn::kPath) target.texts[context_.place] = record_.path;
      if (chosen.built_in == BuiltIn::kOriginalSize) WritePair(record_.size.height, record_.size.width, target);
    } else if (internal::About(target.kind).is_text()) {
      target.texts[context_.place] = std::get<std::string>(format::ParseValue(chosen.field, StoredValue(chosen)));
    } else if (target.kind == FieldKind::kBoxes) {
      context_.scratch.boxes = format::ParseBoxes(StoredValue(chosen));
      layout.boxes = context_.scratch.boxes;  // a step that uses them insists on there being one such field
    } else if (target.kind == FieldKind::kImage) {
      const Size size = format::ParseSecondImage(StoredValue(chosen), record_.size).size;
      layout.grid = std::lcm(layout.grid, image::ZoomBetween(record_.size, size).value().over);
    } else if (!target.arrays.empty()) {
      target.arrays[context_.place] = std::get<Array>(values_.Parse(*chosen.number, record_));
    } else if (target.kind != FieldKind::kMask) {
      uint8_t* const row = RowOf(target);
      if (target.kind == FieldKind::kArray) {
        std::ranges::copy(StoredValue(chosen), row);
      } else {
        values_.ExpandColumn(*chosen.number, record_.column_values, row);
      }
    }
  }
  return layout;
}

uint8_t* SampleWriter::RowOf(const Target& target) const {
  return reinterpret_cast<uint8_t*>(target.values.data.get()) +
         target.values.bytes / context_.batch.count * context_.place;
}

void SampleWriter::WritePair(int64_t first, int64_t second, const Target& target) const {
  const int64_t pair[] = {first, second};
  std::memcpy(RowOf(target), pair, sizeof pair);
}

void SampleWriter::Follow(size_t view, const image::Geometry& geometry) {
  for (size_t i = 0; i < context_.output.fields.size(); ++i) {
    const ChosenField& chosen = context_.output.fields[i];
    Target& target = context_.batch.targets[i];
    if (chosen.built_in == BuiltIn::kCropTopLeft) {
      const Box crop = image::BucketCropOf(geometry);
      WritePair(crop.top, crop.left, target);
    }
    if (target.kind == FieldKind::kMask) WriteMask(chosen, view, geometry, target);
    if (target.kind != FieldKind::kBoxes) continue;
    std::vector<LabelledBox>& boxes = target.boxes[SlotOf(view)];
    boxes = format::ParseBoxes(StoredValue(chosen));
    image::MoveBoxes(geometry, boxes);
  }
}

void SampleWriter::WriteMask(const ChosenField& chosen, size_t view, const image::Geometry& geometry, Target& target) {
  const bool is_stacked = !context_.output.shapes.empty();
  Values& masks = target.masks[is_stacked ? view : SlotOf(view)];
  if (!is_stacked) {
    if (image::PixelsOf(geometry.size()) > image::kMaxPixels) throw CorruptDataError("its mask is over 180 megapixels");
    masks = MasksOf(chosen.field, context_.output.has_int64_masks(view), 1, geometry.size());
    masks.data = Allocate(masks.bytes);
  }
  std::byte* const out = masks.data.get() + (is_stacked ? masks.bytes / context_.batch.count * context_.place : 0);
  context_.scratch.masks.Run({StoredValue(chosen), format::MaskPlanes(chosen.field)}, geometry, out,
                             static_cast<int>(format::DtypeBytes(masks.dtype)), context_.claim);
}

void SampleWriter::WriteSecondImage(const ChosenField& chosen, const image::Layout& layout, const image::SampleKey& key,
                                    Target& target) {
  const Output& output = context_.output;
  const format::Record record = format::ParseSecondImage(StoredValue(chosen), record_.size);
  if (record.compressed) context_.claim(record.file_bytes);
  const image::EncodedImage image = StoredImage(record, context_.scratch.second_file);
  const image::Pipeline& pipeline = output.pipeline ? *output.pipeline : output.without_steps;
  const DataType dtype = DtypeOf(image, pipeline, target.images);
  const auto place = [&](size_t view, const Shape& shape) {
    if (!output.shapes.empty() && shape != target.images[view].shape) {
      const Shape& others = target.images[view].shape;
      throw UsageError(fmt::format("its field {} comes out at {} x {} pixels, but another sample's at {} x {}; use {}",
                                   target.name, shape.width, shape.height, others.width, others.height,
                                   internal::Setting("stack", false)));
    }
    return PlaceOf(target.images, view, shape, dtype);
  };
  const image::Pipeline::Company company = {output.pipeline ? layout : image::Layout{image.size}};
  pipeline.Run(image, key, std::cref(place), context_.scratch.workspace, context_.claim, &company);
}

// The type that the pipeline gives this image, which has to fit `views` if those are stacked.
DataType SampleWriter::DtypeOf(const image::EncodedImage& image, const image::Pipeline& pipeline,
                               const std::vector<Images>& views) const {
  if (context_.output.pixels != PixelMode::kStored) return pipeline.dtype();
  const PixelType stored = image::StoredTypeOf(image);
  const PixelType result = {stored.bands, pipeline.DtypeFor(stored)};
  if (context_.output.shapes.empty()) return result.dtype;
  const PixelType others = {views.front().shape.channels, views.front().dtype};
  if (result == others) return result.dtype;
  throw image::PixelsRefused(fmt::format(
      "comes out as {}, but another sample's as {}, so they cannot share a batch. Use batch_size=1, {} or {}, or read "
      "only images of one kind",
      DescribePixels(result), DescribePixels(others), internal::Setting("stack", false),
      internal::Choice("pixels", "rgb")));
}

std::byte* SampleWriter::PlaceOf(std::vector<Images>& views, size_t view, const Shape& shape, DataType dtype) {
  const Output& output = context_.output;
  if (!output.shapes.empty()) return views[view].data.get() + views[view].bytes() / views[view].count * context_.place;
  Images& images = views[SlotOf(view)];
  images = {nullptr, 1, shape, dtype, output.channels_last};
  images.data = Allocate(images.bytes());
  return images.data.get();
}

std::shared_ptr<std::byte> SampleWriter::Allocate(size_t bytes) {
  context_.claim(bytes);
  return context_.own_allocator.Allocate(bytes);
}

}  // namespace seekless::reader
