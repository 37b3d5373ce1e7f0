// Shows a sample's fields on its picture, and in words.
#pragma once

#include <span>
#include <string>

#include "seekless/batch.h"
#include "seekless/pack.h"

namespace seekless::tools {

// `mask` is of one sample. Each of its pixels covers `factor` of the picture's a side. Index 0 is left clear.
void DrawMask(const Values& mask, int factor, RgbImage& picture);

// `names` are those of the labels, as far as they are known.
void DrawBoxes(std::span<const LabelledBox> boxes, std::span<const std::string> names, int factor, RgbImage& picture);

// The value of a batch of one. Empty for the kinds that are drawn, and for arrays.
std::string InWords(const Target& target, const Field& field);

}  // namespace seekless::tools
