// The recipes of docs/guide/recipes.md, by name.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "seekless/transforms.h"

namespace seekless::tools {

inline constexpr int kPlainSide = 224;  // the long side in "plain", whose first step is the Resize to it

struct Recipe {
  std::string name;
  std::vector<Transform> steps;  // they end in floats
  // The normalisation to undo for display.
  std::vector<double> mean = {0.485, 0.456, 0.406};
  std::vector<double> std = {0.229, 0.224, 0.225};
  bool has_policy = false;  // such as RandAugment, which no field can follow
  std::optional<PixelMode> pixels;
};

// The first, "plain", only scales the whole image.
std::vector<Recipe> NamedRecipes();

// The others are for photographs, so deep images get this one. It is "plain", but leaves the stored numbers as floats.
Recipe StretchingRecipe();

}  // namespace seekless::tools
