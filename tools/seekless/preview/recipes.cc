#include "seekless/preview/recipes.h"

namespace seekless::tools {
namespace {

namespace T = seekless::transforms;

constexpr Interpolation kBicubic = Interpolation::kBicubic;
constexpr T::Range kPlusMinus40 = {0.6, 1.4};

Transform SimClrView() {
  constexpr T::Range kPlusMinus80 = {0.2, 1.8};
  return T::Compose({T::RandomResizedCrop({224, 224}), T::RandomHorizontalFlip(),
                     T::RandomApply({T::ColorJitter({kPlusMinus80, kPlusMinus80, kPlusMinus80, {{-0.2, 0.2}}})}, 0.8),
                     T::RandomGrayscale(0.2), T::RandomApply({T::GaussianBlur({23, 23})}, 0.5)});
}

Transform DinoView(int side, T::Range scale, double blur, double solarize) {
  return T::Compose(
      {T::RandomResizedCrop({side, side}, {.scale = scale, .interpolation = kBicubic}), T::RandomHorizontalFlip(),
       T::RandomApply({T::ColorJitter({kPlusMinus40, kPlusMinus40, {{0.8, 1.2}}, {{-0.1, 0.1}}})}, 0.8),
       T::RandomGrayscale(0.2), T::RandomApply({T::GaussianBlur({13, 13})}, blur), T::RandomSolarize(128, solarize)});
}

Transform DinoViews() {
  std::vector<Transform> views = {DinoView(224, {0.4, 1}, 1, 0), DinoView(224, {0.4, 1}, 0.1, 0.2)};
  views.insert(views.end(), 8, DinoView(96, {0.05, 0.4}, 0.5, 0));
  return T::Views(views);
}

}  // namespace

std::vector<Recipe> NamedRecipes() {
  const Recipe imagenet;
  const Transform normalize = T::Compose({T::ToTensor(), T::Normalize(imagenet.mean, imagenet.std)});
  const Transform flip = T::RandomHorizontalFlip();
  const std::vector<double> cifar_mean = {0.4914, 0.4822, 0.4465};
  const std::vector<double> cifar_std = {0.2470, 0.2435, 0.2616};
  return {
      {"plain", {T::Resize(std::nullopt, {.max_size = kPlainSide}), normalize}},
      {"validation", {T::Resize(256), T::CenterCrop({224, 224}), normalize}},
      {"resnet", {T::RandomResizedCrop({224, 224}), flip, normalize}},
      {"torchvision-v2",
       {T::RandomResizedCrop({176, 176}), flip, T::TrivialAugmentWide({.interpolation = Interpolation::kBilinear}),
        normalize, T::RandomErasing({.p = 0.1})},
       imagenet.mean,
       imagenet.std,
       true},
      {"deit",
       {T::RandomResizedCrop({224, 224}, {.interpolation = kBicubic}), flip,
        T::TimmRandAugment("rand-m9-mstd0.5-inc1", {.interpolation = kBicubic, .fill = {124, 116, 104}}), normalize,
        T::RandomErasing({.p = 0.25, .scale = {0.02, 1.0 / 3}, .ratio = {0.3, 1 / 0.3}, .value = {}})},
       imagenet.mean,
       imagenet.std,
       true},
      {"simclr", {T::Views({SimClrView(), SimClrView()}), normalize}},
      {"dino", {DinoViews(), normalize}},
      // The Resize changes nothing in CIFAR itself, and lets the recipe show any pack.
      {"cifar",
       {T::Resize(32), T::RandomCrop({32, 32}, {.padding = {4, 4, 4, 4}}), flip, T::ToTensor(),
        T::Normalize(cifar_mean, cifar_std)},
       cifar_mean,
       cifar_std},
      {"segmentation",
       {T::RandomResize(120, 480), flip, T::RandomCrop({224, 224}, {.pad_if_needed = true, .mask_fill = 255}),
        normalize}},
      {"ssd",
       {T::RandomPhotometricDistort(), T::RandomZoomOut({.fill = {123, 117, 104}, .mask_fill = 255}),
        T::RandomIoUCrop(), flip, T::Resize(Size{300, 300}), T::SanitizeBoundingBoxes(), normalize}},
  };
}

Recipe StretchingRecipe() {
  return {.name = "plain",
          .steps = {T::Resize(std::nullopt, {.max_size = kPlainSide}), T::ToDtype(DataType::kFloat32)},
          .pixels = PixelMode::kStored};
}

}  // namespace seekless::tools
