"""What steps do to an image, by the names that their classes have in Seekless, torchvision, timm and open_clip."""

# These only crop, resize or flip, which a deferred image does natively even where the step's own code calls for it.
CROPS = {
    "CenterCrop", "ImageClassification", "RandomCrop", "RandomHorizontalFlip", "RandomIoUCrop", "RandomResize",
    "RandomResizedCrop", "RandomResizedCropAndInterpolation", "RandomShortestSize", "RandomVerticalFlip", "Resize",
    "ResizeKeepRatio", "ScaleJitter",
}  # fmt: skip
# Masks and boxes follow these. They do not follow the warps of a policy, such as RandAugment.
MOVES = CROPS | {"CenterCropOrPad", "Pad", "RandomAffine", "RandomPerspective", "RandomRotation", "RandomZoomOut"}
# These leave every pixel in its place.
RECOLORINGS = {
    "ColorJitter", "ConvertImageDtype", "GaussianBlur", "GaussianNoise", "Grayscale", "Identity", "JPEG",
    "MaybeConvertMode", "MaybePILToTensor", "MaybeToTensor", "Normalize", "PILToTensor", "RGB", "RandomAdjustSharpness",
    "RandomAutocontrast", "RandomChannelPermutation", "RandomEqualize", "RandomErasing", "RandomGrayscale",
    "RandomInvert", "RandomPhotometricDistort", "RandomPosterize", "RandomSolarize", "ToDtype", "ToImage", "ToNumpy",
    "ToPILImage", "ToPureTensor", "ToTensor", "_convert_to_rgb", "array", "asarray", "color_jitter", "gray_scale",
    "pil_to_tensor", "to_image", "to_tensor",
}  # fmt: skip
LIBRARIES = ("torchvision.", "torch.nn.", "timm.", "open_clip.", "seekless.transforms.")


def draws(name: str) -> bool:
    return name.startswith("Random") or "Augment" in name or name in ("ColorJitter", "GaussianBlur", "ScaleJitter")
