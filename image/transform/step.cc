#include "image/transform/step.h"

#include <fmt/core.h>

#include <algorithm>

#include "seekless/error.h"
#include "seekless/internal/wording.h"

namespace seekless::image {

void Step::Refuse(std::string_view cause) const { throw UsageError(fmt::format("{}: {}", name_, cause)); }

void Step::RefuseOrder(std::string_view cause) const {
  Refuse(std::string(cause) + internal::wording.remedy(internal::Cause::kStepOrder));
}

void Step::CheckBetween(const char* argument, double value, double min, double max) const {
  if (std::isfinite(value) && value >= min && value <= max) return;
  if (std::isinf(max)) Refuse(fmt::format("{} must be finite and at least {}, not {}", argument, min, value));
  Refuse(fmt::format("{} must be between {} and {}, not {}", argument, min, max, value));
}

void Step::CheckRange(const char* argument, transforms::Range range, double min, double max) const {
  CheckBetween(argument, range.min, min, max);
  CheckBetween(argument, range.max, min, max);
  if (range.min > range.max) Refuse(fmt::format("{} must be (min, max), not ({}, {})", argument, range.min, range.max));
}

void Step::CheckPositiveRange(const char* argument, transforms::Range range) const {
  if (range.min <= 0) Refuse(fmt::format("{} must be above 0, not {}", argument, range.min));
  CheckRange(argument, range, 0, INFINITY);
}

void Step::CheckSize(Size size) const {
  for (const int side : {size.width, size.height}) CheckBetween("size", side, 1, kMaxStepSide);
}

void Step::CheckPadding(const transforms::Padding& padding) const {
  for (const int side : {padding.left, padding.top, padding.right, padding.bottom}) {
    CheckBetween("padding", side, 0, kMaxStepSide);
  }
}

void Step::CheckFill(const transforms::Fill& fill) const {
  CheckCount("fill", fill.size(), 3);
  for (const int level : fill) CheckBetween("fill", level, 0, 255);
}

void Step::CheckPaddingFill(const transforms::Fill& fill) const {
  if (fill.empty()) Refuse("fill has no values");
}

void Step::CheckCenter(std::optional<Point> center) const {
  if (!center) return;
  for (const double position : {center->x, center->y}) CheckBetween("center", position, -kMaxStepSide, kMaxStepSide);
}

void Step::CheckWarpFilter(Interpolation filter) const {
  if (filter == Interpolation::kLanczos || filter == Interpolation::kBox || filter == Interpolation::kHamming) {
    Refuse("interpolation must be nearest, bilinear or bicubic; the other filters only resize");
  }
}

void Step::CheckCount(const char* argument, size_t count, int channels) const {
  if (count == 1 || count == static_cast<size_t>(channels) || (channels == 0 && count > 0)) return;
  Refuse(fmt::format("{} has {} values, but the image has {} channel{}", argument, count, channels,
                     channels == 1 ? "" : "s"));
}

void Step::NeedPhotograph(const Signature& image) const {
  if (!image.is_stored) return;
  RefuseOrder(fmt::format(
      "it is for photographs. With {}, the native steps are crops, flips, pads, resizes, ToDtype and Normalize",
      internal::Choice("pixels", "stored")));
}

void Step::NeedLevels(const Signature& image) const {
  NeedPhotograph(image);
  if (image.values.is_float()) RefuseOrder("it works on uint8 pixels, so put it before ToTensor or ToDtype");
}

void Step::NeedMovable(const Signature& image) const {
  if (image.patched) RefuseOrder("it cannot move an erased floating-point image, so put it before RandomErasing");
}

void Step::NeedResizable(const Signature& image, Interpolation filter) const {
  NeedMovable(image);
  if (filter == Interpolation::kBox || filter == Interpolation::kHamming) {
    if (image.is_stored) Refuse("as on a tensor, stored pixels take no box or Hamming filter; use bilinear");
  }
  if (image.values.is_float() && Overshoots(filter) && !image.is_stored) {
    RefuseOrder(
        fmt::format("{} resizing of floats overshoots what uint8 pixels hold, so put it before ToTensor or ToDtype",
                    filter == Interpolation::kBicubic ? "bicubic" : "Lanczos"));
  }
}

void Step::NeedPaddable(const Signature& image, const transforms::PadOptions& options) const {
  NeedMovable(image);
  NeedFollowablePadding(image, options);
  if (options.padding_mode != transforms::PaddingMode::kConstant) return;
  NeedFill(image, options.fill);
  if (!image.is_stored && !CanPad(image.values, options)) NeedLevels(image);
}

void Step::NeedFill(const Signature& image, const transforms::Fill& fill) const {
  CheckCount("fill", fill.size(), image.channels);
  if (image.is_stored && (image.values.is_float() || !image.has_known_type())) return;
  const DataType dtype = image.values.dtype;
  const int least = dtype == DataType::kInt16 ? INT16_MIN : 0;
  const int most = dtype == DataType::kInt16 ? INT16_MAX : dtype == DataType::kUint16 ? UINT16_MAX : UINT8_MAX;
  for (const int number : fill) CheckBetween("fill", number, least, most);
}

void Step::NeedMaskFill(const Signature& image, const transforms::Fill& fill, std::optional<int> mask_fill) const {
  if (!image.followers.masks) return;
  if (!mask_fill && fill.size() > 1)
    Refuse("fill is a colour, which a mask cannot take; give masks a fill of their own");
  if (image.followers.byte_masks && !image.has_int64_masks) {
    CheckBetween("the fill of a uint8 mask", mask_fill.value_or(fill.front()), 0, 255);
  }
}

void Step::NeedFollowablePadding(const Signature& image, const transforms::PadOptions& options) const {
  if (options.padding_mode == transforms::PaddingMode::kConstant) {
    NeedMaskFill(image, options.fill, options.mask_fill);
  } else if (image.followers.box_fields > 0) {
    Refuse("this padding_mode repeats objects without their boxes; use constant padding");
  }
}

void Step::NeedWarpable(const Signature& image, const transforms::Fill& fill, std::optional<int> mask_fill) const {
  NeedLevels(image);
  CheckCount("fill", fill.size(), image.channels);
  NeedMaskFill(image, fill, mask_fill);
}

void Step::NeedPolicyInput(const Signature& image, const transforms::Fill& fill) const {
  NeedLevels(image);
  CheckCount("fill", fill.size(), image.channels);
  if (image.followers.any())
    Refuse("masks, boxes and second images cannot follow it; use RandomAffine and ColorJitter");
}

bool Step::CanPad(const ValueMap& values, const transforms::PadOptions& options) {
  if (options.padding_mode != transforms::PaddingMode::kConstant || !values.is_float()) return true;
  return PerChannel<int>(options.fill) == std::array<int, 3>{} && values.keeps_zero();
}

Size Step::WholeSize(double width, double height) const {
  if (std::max(width, height) > kMaxLongSide) {
    Refuse(
        fmt::format("an image would become {:.0f} x {:.0f} pixels, which is too long; crop it first", width, height));
  }
  return {std::max(static_cast<int>(width), 1), std::max(static_cast<int>(height), 1)};
}

void Step::Merge(Signature& image, const Signature& other) const {
  if (image.channels != other.channels) {
    Refuse("some images would get 1 channel and others 3; use Grayscale with num_output_channels=3");
  }
  if (image.values != other.values) {
    Refuse("images would differ in type or normalisation; put ToTensor, ToDtype and Normalize after it");
  }
  if (image.has_int64_masks != other.has_int64_masks) Refuse("masks would differ in type; put ToDtype after it");
  image.patched |= other.patched;
  image.source_size_matters |= other.source_size_matters;
  if (other.sizes.empty()) image.sizes.clear();
  if (image.sizes.empty()) return;
  for (const Size size : other.sizes) {
    if (std::find(image.sizes.begin(), image.sizes.end(), size) == image.sizes.end()) image.sizes.push_back(size);
  }
}

}  // namespace seekless::image
