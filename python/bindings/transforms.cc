// One binding for each step. The classes in seekless.transforms bring their arguments into these forms.
#include "seekless/transforms.h"

#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <string>

#include "common.h"
#include "seekless/error.h"

namespace seekless::python {
namespace {

namespace nb = nanobind;
namespace T = seekless::transforms;

using Bounds = std::pair<double, double>;
using Fills = std::pair<T::Fill, T::MaskFill>;

T::Range ToRange(Bounds bounds) { return {bounds.first, bounds.second}; }

std::optional<T::Range> ToOptionalRange(std::optional<Bounds> bounds) {
  return bounds ? std::optional(ToRange(*bounds)) : std::nullopt;
}

std::optional<Point> ToOptionalPoint(std::optional<Bounds> xy) {
  return xy ? std::optional(Point{xy->first, xy->second}) : std::nullopt;
}

void BindStepTypes(nb::module_& m) {
  const nb::class_<Transform> transform(m, "Transform");
  nb::class_<T::Padding>(m, "Padding").def(nb::init<int, int, int, int>());
  nb::enum_<Interpolation>(m, "Interpolation")
      .value("nearest", Interpolation::kNearest)
      .value("bilinear", Interpolation::kBilinear)
      .value("bicubic", Interpolation::kBicubic)
      .value("lanczos", Interpolation::kLanczos)
      .value("nearest_exact", Interpolation::kNearestExact)
      .value("box", Interpolation::kBox)
      .value("hamming", Interpolation::kHamming);
  nb::enum_<T::PaddingMode>(m, "PaddingMode")
      .value("constant", T::PaddingMode::kConstant)
      .value("edge", T::PaddingMode::kEdge)
      .value("reflect", T::PaddingMode::kReflect)
      .value("symmetric", T::PaddingMode::kSymmetric);
  nb::enum_<T::AutoAugmentPolicy>(m, "AutoAugmentPolicy")
      .value("imagenet", T::AutoAugmentPolicy::kImageNet)
      .value("cifar10", T::AutoAugmentPolicy::kCifar10)
      .value("svhn", T::AutoAugmentPolicy::kSvhn);
}

void BindGeometrySteps(nb::module_& m) {
  m.def("random_resized_crop", [](int height, int width, Bounds scale, Bounds ratio, Interpolation filter) {
    return T::RandomResizedCrop({width, height}, {ToRange(scale), ToRange(ratio), filter});
  });
  m.def("resize", [](int height, int width, Interpolation filter, std::optional<int> max_size) {
    return T::Resize({width, height}, {filter, max_size});
  });
  m.def("resize_short_side", [](std::optional<int> side, Interpolation filter, std::optional<int> max_size) {
    return T::Resize(side, {filter, max_size});
  });
  m.def("center_crop", [](int height, int width) { return T::CenterCrop({width, height}); });
  m.def("resize_keep_ratio", [](int height, int width, double longest, Interpolation filter) {
    return T::ResizeKeepRatio({width, height}, {longest, filter});
  });
  m.def("center_crop_or_pad", [](int height, int width, const Fills& fills, T::PaddingMode mode) {
    return T::CenterCropOrPad({width, height}, {fills.first, mode, fills.second});
  });
  m.def("pad", [](T::Padding padding, const Fills& fills, T::PaddingMode mode) {
    return T::Pad(padding, {fills.first, mode, fills.second});
  });
  m.def("random_crop",
        [](int height, int width, T::Padding padding, bool pad_if_needed, const Fills& fills, T::PaddingMode mode) {
          return T::RandomCrop({width, height}, {padding, pad_if_needed, fills.first, mode, fills.second});
        });
  m.def("random_horizontal_flip", T::RandomHorizontalFlip);
  m.def("random_vertical_flip", T::RandomVerticalFlip);
}

void BindWarpSteps(nb::module_& m) {
  m.def("random_rotation", [](Bounds degrees, Interpolation filter, bool expand, std::optional<Bounds> center,
                              const Fills& fills) {
    return T::RandomRotation(ToRange(degrees), {filter, expand, ToOptionalPoint(center), fills.first, fills.second});
  });
  m.def("random_affine", [](Bounds degrees, Bounds translate, Bounds scale, Bounds shear_x, Bounds shear_y,
                            Interpolation filter, std::optional<Bounds> center, const Fills& fills) {
    const Point shares = {translate.first, translate.second};
    return T::RandomAffine(ToRange(degrees), {shares, ToRange(scale), ToRange(shear_x), ToRange(shear_y), filter,
                                              fills.first, ToOptionalPoint(center), fills.second});
  });
  m.def("random_perspective", [](double distortion_scale, double p, Interpolation filter, const Fills& fills) {
    return T::RandomPerspective({distortion_scale, p, filter, fills.first, fills.second});
  });
}

void BindDetectionSteps(nb::module_& m) {
  m.def("random_resize", T::RandomResize);
  m.def("random_shortest_size", [](const std::vector<int>& sides, Interpolation filter, std::optional<int> max_size) {
    return T::RandomShortestSize(sides, {filter, max_size});
  });
  m.def("scale_jitter", [](int width, int height, Bounds scale, Interpolation filter) {
    return T::ScaleJitter({width, height}, {ToRange(scale), filter});
  });
  m.def("random_zoom_out", [](const Fills& fills, Bounds sides, double p) {
    return T::RandomZoomOut({fills.first, ToRange(sides), p, fills.second});
  });
  m.def("random_iou_crop", [](Bounds scale, Bounds ratio, const std::vector<double>& overlaps, int trials) {
    return T::RandomIoUCrop({ToRange(scale), ToRange(ratio), overlaps, trials});
  });
  m.def("random_photometric_distort", [](Bounds brightness, Bounds contrast, Bounds saturation, Bounds hue, double p) {
    return T::RandomPhotometricDistort({ToRange(brightness), ToRange(contrast), ToRange(saturation), ToRange(hue), p});
  });
  m.def("clamp_bounding_boxes", T::ClampBoundingBoxes);
  m.def("sanitize_bounding_boxes", T::SanitizeBoundingBoxes);
  m.def("masks_to_int64", T::MasksToInt64);
}

void BindColorSteps(nb::module_& m) {
  m.def("color_jitter", [](std::optional<Bounds> brightness, std::optional<Bounds> contrast,
                           std::optional<Bounds> saturation, std::optional<Bounds> hue) {
    return T::ColorJitter(
        {ToOptionalRange(brightness), ToOptionalRange(contrast), ToOptionalRange(saturation), ToOptionalRange(hue)});
  });
  m.def("grayscale", T::Grayscale);
  m.def("random_grayscale", T::RandomGrayscale);
  m.def("gaussian_blur", [](int width, int height, Bounds sigma) {
    return T::GaussianBlur({width, height}, ToRange(sigma));
  });
  m.def("random_solarize", T::RandomSolarize);
  m.def("random_adjust_sharpness", T::RandomAdjustSharpness);
  m.def("random_autocontrast", T::RandomAutocontrast);
  m.def("random_equalize", T::RandomEqualize);
  m.def("random_invert", T::RandomInvert);
  m.def("random_posterize", T::RandomPosterize);
}

void BindPolicySteps(nb::module_& m) {
  m.def("rand_augment", [](int num_ops, int magnitude, int bins, Interpolation filter, const T::Fill& fill) {
    return T::RandAugment({num_ops, magnitude, bins, filter, fill});
  });
  m.def("trivial_augment_wide", [](int bins, Interpolation filter, const T::Fill& fill) {
    return T::TrivialAugmentWide({bins, filter, fill});
  });
  m.def("auto_augment", [](T::AutoAugmentPolicy policy, Interpolation filter, const T::Fill& fill) {
    return T::AutoAugment({policy, filter, fill});
  });
  m.def("timm_rand_augment", [](std::string_view config, std::optional<Interpolation> filter, const T::Fill& fill) {
    return T::TimmRandAugment(config, {filter, fill});
  });
}

void BindValueSteps(nb::module_& m) {
  m.def("to_tensor", T::ToTensor);
  m.def("to_dtype", [](std::string_view name, bool scale) { return T::ToDtype(DataTypeNamed(name), scale); });
  m.def("normalize", T::Normalize);
  m.def("random_erasing", [](double p, Bounds scale, Bounds ratio, const std::vector<double>& value) {
    return T::RandomErasing({p, ToRange(scale), ToRange(ratio), value});
  });
}

}  // namespace

void BindTransforms(nb::module_& m) {
  BindStepTypes(m);
  BindGeometrySteps(m);
  BindWarpSteps(m);
  BindDetectionSteps(m);
  BindColorSteps(m);
  BindPolicySteps(m);
  BindValueSteps(m);
  m.def("compose", T::Compose);
  m.def("random_apply", T::RandomApply);
  m.def("random_choice", T::RandomChoice);
  m.def("random_order", T::RandomOrder);
  m.def("views", T::Views);
}

}  // namespace seekless::python
