// YOLO's label files: a line for each object, with its class and then its centre and size, or its outline.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "converter/fields/value_source.h"
#include "seekless/fields.h"
#include "seekless/types.h"

namespace seekless::converter {

inline constexpr size_t kMaxYoloFileBytes = 64 << 20;

// The edges are fractions of the picture. Throws CorruptDataError with the line and the cause. For a line of more than
// five numbers whose form is not given, it throws UnusableSourceError, which names `path`.
std::vector<LabelledBox> ParseYolo(std::string_view bytes, const TextReading& reading = {}, std::string_view path = {});

// The edges are pixels of a picture of this size.
std::string EncodeYolo(std::span<const LabelledBox> boxes, Size size);

}  // namespace seekless::converter
