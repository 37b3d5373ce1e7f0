"""What the steps accept, what they refuse, and how torchvision's and timm's are read."""

import dataclasses
import inspect
import pickle
import sys

import numpy as np
import pytest
from transform_support import difference, load, originals, planes

import seekless
from seekless import transforms as T

torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")
v1 = pytest.importorskip("torchvision.transforms")
v2 = pytest.importorskip("torchvision.transforms.v2")
timm_data = pytest.importorskip("timm.data")

CROP = T.CenterCrop(32)
NORMALIZE = T.Normalize([0.5], [0.5])
PRESET = torchvision.models.ResNet50_Weights.IMAGENET1K_V2.transforms


@pytest.mark.parametrize("name", [n for n in T.__all__ if dataclasses.is_dataclass(getattr(T, n)) and hasattr(v2, n)])
def test_arguments_and_defaults_are_torchvisions(name):
    def signature(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(parameter.name, getattr(parameter.default, "value", parameter.default)) for parameter in parameters]

    assert signature(T) == signature(v1 if hasattr(v1, name) else v2)


def test_steps_pickle_and_print_as_code():
    steps = T.Compose([T.Views([T.RandomResizedCrop(8), T.AutoAugment()], T.RandomApply([CROP], 1)), NORMALIZE])
    assert pickle.loads(pickle.dumps(steps)) == steps
    assert (
        repr(T.Resize(8)) == "Resize(size=8, interpolation=InterpolationMode.BILINEAR, max_size=None, antialias=True)"
    )
    assert eval(repr(steps.transforms[0].views), vars(T)) == steps.transforms[0].views


def test_transforms_do_not_import_torch(run, pack_path):
    code = f"""
import sys, seekless
from seekless import transforms as T
next(iter(seekless.Loader({str(pack_path)!r}, 4, transform=[T.CenterCrop(8), T.ToDtype("float16", scale=True)])))
assert not {{"torch", "torchvision", "timm", "PIL.Image"}} & set(sys.modules)
"""
    run(sys.executable, "-c", code)


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: T.RandomResizedCrop(0), "RandomResizedCrop: size must be between 1 and"),
        (lambda: T.RandomResizedCrop(22.5), "size must be a whole number"),
        (lambda: T.RandomResizedCrop("224"), "size must be a number"),
        (lambda: T.RandomResizedCrop(10**30), "size is far out of range"),
        (lambda: T.RandomResizedCrop((1, 2, 3)), "size must have 1 or 2 values"),
        (lambda: T.RandomResizedCrop(8, scale=0.5), "scale must have 2 values"),
        (lambda: T.RandomResizedCrop(8, scale=(1, 0.1)), r"scale must be \(min, max\)"),
        (lambda: T.RandomResizedCrop(8, ratio=(0, 1)), "ratio must be above 0"),
        (lambda: T.Resize(8, "area"), "interpolation must be one of nearest, bilinear, bicubic, lanczos"),
        (lambda: T.RandomRotation(9, "lanczos"), "other filters only resize"),
        (lambda: T.RandAugment(interpolation=1), "other filters only resize"),
        (lambda: T.RandomRotation(-9), "degrees must not be negative"),
        (lambda: T.RandomRotation(9, center=(0, float("nan"))), "center must be between"),
        (lambda: T.RandomAffine(0, translate=(0, 2)), "translate must be between 0 and 1"),
        (lambda: T.RandomAffine(0, scale=(0, 2)), "scale must be between"),
        (lambda: T.RandomAffine(0, shear=(1, 2, 3)), "shear must have"),
        (lambda: T.RandomPerspective(1.5), "distortion_scale must be between 0 and 1"),
        (lambda: T.RandomResize(8, 8), "max_size must be between 9"),
        (lambda: T.RandomShortestSize([]), "at least one min_size"),
        (lambda: T.ScaleJitter((8, 8), (0, 1)), "scale_range must be above 0"),
        (lambda: T.RandomZoomOut(side_range=(0.5, 2)), "side_range must be between 1"),
        (lambda: T.RandomIoUCrop(max_scale=2), "scale must be between 0 and 1"),
        (lambda: T.SanitizeBoundingBoxes(0), "min_size must be between 1"),
        (lambda: T.Pad(1, {"mask": 255}), 'keys of fill must be "Image", "Mask"'),
        (lambda: T.Pad(1, {"Mask": (1, 2, 3)}), "fill of masks must be one number"),
        (lambda: T.RandomPosterize(9), "bits must be between 0 and 8"),
        (lambda: T.RandomAdjustSharpness(-1), "sharpness_factor must be"),
        (lambda: T.Resize(8, antialias=False), "antialias=False"),
        (lambda: T.Resize(8, max_size=8), "max_size"),
        (lambda: T.Resize((8, 8), max_size=20), "max_size"),
        (lambda: T.RandomCrop(8, padding=-1), "padding must be between 0"),
        (lambda: T.RandomCrop(8, padding=(1, 2, 3)), "padding must have"),
        (lambda: T.RandomCrop(8, padding_mode="wrap"), "padding_mode must be one of"),
        (lambda: T.Pad(1, fill=float("nan")), "fill must be"),
        (lambda: T.RandomVerticalFlip(1.5), "p must be between 0 and 1"),
        (lambda: T.ColorJitter(-0.1), "brightness must not be negative"),
        (lambda: T.ColorJitter(contrast=(1, float("inf"))), "contrast must be finite"),
        (lambda: T.ColorJitter(hue=0.6), "hue must be between -0.5 and 0.5"),
        (lambda: T.Grayscale(2), "must be 1 or 3"),
        (lambda: T.GaussianBlur(4), "kernel_size must be odd"),
        (lambda: T.GaussianBlur(3, 0), "sigma must be above 0"),
        (lambda: T.RandomSolarize(300), "threshold"),
        (lambda: T.RandomErasing(value="noise"), "value must be numbers or 'random'"),
        (lambda: T.RandomErasing(scale=(0, 2)), "scale"),
        (lambda: T.RandAugment(magnitude=31), "magnitude must be between 0 and 30"),
        (lambda: T.TrivialAugmentWide(1), "num_magnitude_bins"),
        (lambda: T.AutoAugment("mnist"), "policy must be one of"),
        (lambda: T.TimmRandAugment("augmix-m5"), "cannot use 'augmix'"),
        (lambda: T.TimmRandAugment("rand-m9-x3"), "cannot use 'x3'"),
        (lambda: T.TimmRandAugment("rand-m9.x"), "cannot use 'm9.x'"),
        (lambda: T.TimmRandAugment("rand-t3a"), "cannot use 't3a'"),
        (lambda: T.TimmRandAugment("rand-p2"), "p must be between"),
        (lambda: T.Normalize([0], [0]), "std must not be 0"),
        (lambda: T.ToDtype(torch.float64), "not float64"),
        (lambda: T.Views([CROP, T.RandomHorizontalFlip()]), r"Views\(\*views\).*Views\(Compose\(steps\)\)"),
        (lambda: T.Views([[CROP], [CROP]]), "lone list"),
    ],
)
def test_a_wrong_argument_is_refused_at_once(make, words):
    with pytest.raises(seekless.UsageError, match=words):
        make()


@pytest.mark.parametrize(
    ("steps", "words"),
    [
        ([CROP, NORMALIZE], "Normalize: .* put ToTensor or ToDtype before it"),
        ([CROP, T.ToTensor(), T.ToTensor()], "floating-point already"),
        ([CROP, T.ToTensor(), T.ColorJitter(0.4)], "ColorJitter: .* put it before ToTensor.*workers="),
        ([CROP, T.ToTensor(), T.ToDtype("uint8")], "ToDtype"),
        ([T.ToTensor(), T.Resize((8, 8), "bicubic")], "Resize: bicubic"),
        ([CROP, T.ToTensor(), NORMALIZE, T.Pad(1)], "Pad: .* before ToTensor"),
        ([T.ToTensor(), NORMALIZE, T.CenterCrop(100)], "CenterCrop: .* before ToTensor"),
        ([CROP, T.ToTensor(), T.RandomErasing(), T.RandomHorizontalFlip()], "before RandomErasing"),
        ([CROP, T.RandomErasing(value="random")], "after ToTensor"),
        ([CROP, T.Pad(1, fill=256)], "fill must be between 0 and 255"),
        ([CROP, T.ToTensor(), T.Normalize([0, 0], [1, 1])], "mean has 2 values.* 3 channels"),
        ([CROP, T.Grayscale(), T.ToTensor(), T.Normalize([0, 0, 0], [1, 1, 1])], "mean has 3 values.* 1 channel"),
        ([CROP, T.RandomCrop(33)], "too small for a crop of 33 x 33"),
        ([T.RandomCrop(100)], "too small for a crop of 100 x 100"),
        ([CROP, T.GaussianBlur(65)], "too large for an image of 32 x 32"),
        ([CROP, T.RandomApply([T.Grayscale()])], "1 channel and others 3"),
        ([CROP, T.RandomApply([T.ToTensor()])], "differ in type"),
        ([CROP, T.RandomApply([CROP], p=2)], "RandomApply: p must be"),
        ([CROP, T.RandomApply(CROP)], "must be a list"),
        ([T.RandomChoice([CROP, T.CenterCrop(16)])], "32 x 32 or 16 x 16"),
        ([CROP, T.RandomRotation(9, expand=True)], "size at random"),
        ([CROP, T.ToTensor(), T.RandomAffine(9)], "RandomAffine: .* before ToTensor"),
        ([T.RandomOrder([CROP, T.CenterCrop(16)])], "32 x 32 or 16 x 16"),
        ([CROP, T.RandomOrder([T.Pad(1), T.RandomCrop(33)])], "too small for a crop of 33 x 33"),
        ([CROP, T.RandomOrder([T.ToTensor(), CROP])], "must not change the image's type"),
        ([T.RandomOrder([CROP] * 13)], "number of steps must be between 1 and 12"),
        ([T.RandomChoice([CROP], p=[0])], "sum of p"),
        ([T.RandomChoice([])], "at least one"),
        ([T.Views()], "at least one"),
        ([T.Views(CROP), T.Views(CROP)], "only one"),
        ([T.RandomApply([T.Views(CROP)])], "not inside"),
        ([T.Views(CROP, [CROP, T.ToTensor()])], "same dtype"),
        ([CROP, T.ToTensor], r"write ToTensor\(...\)"),
        ([CROP, None], "cannot run None"),
    ],
)
def test_an_impossible_transform_is_refused_when_the_loader_is_built(pack_path, steps, words):
    with pytest.raises(seekless.UsageError, match=words):
        seekless.Loader(pack_path, 8, transform=steps)


class Resize(v1.Resize):
    pass


class OurCrop(T.CenterCrop):
    pass


def altered(step, **attributes):
    vars(step).update(attributes)
    return step


def hooked():
    step = v1.CenterCrop(8)
    step.register_forward_hook(lambda *_: None)
    return step


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (lambda image: image, "<lambda>"),
        (v1.Lambda(abs), "Lambda"),
        (v2.RandomApply([v2.ElasticTransform()]), "ElasticTransform"),
        (Resize(8), f"Resize .from {__name__}"),
        (OurCrop(8), "OurCrop"),
        (hooked(), "CenterCrop.*hooks"),
        (altered(v2.RandAugment(), _AUGMENTATION_SPACE={}), "RandAugment.*was replaced"),
        (altered(v1.AutoAugment(), policies=[]), "AutoAugment.*policies were changed"),
        ([v2.ToImage(), v2.Resize(8, antialias=False)], "Resize.*antialias=False"),
        ([v1.ToTensor(), v1.RandomResizedCrop(8, antialias=None)], "RandomResizedCrop.*antialias=None"),
        ([T.ToTensor(), v1.Resize(8, v1.InterpolationMode.NEAREST)], "NEAREST_EXACT"),
        ([T.Views(T.Grayscale(), CROP), v2.RGB()], "RGB.*only some of the views"),
        ([v2.ToImage(), PRESET(interpolation=v1.InterpolationMode.NEAREST)], "ImageClassification.*NEAREST_EXACT"),
        (v1.Pad(-1), "Pad.*padding"),
        (v2.ToDtype(torch.int64), "ToDtype.*int64"),
        (v2.ToDtype({torchvision.tv_tensors.Mask: torch.int64}), "ToDtype.*one value for images"),
        (timm_data.create_transform(8, is_training=True, auto_augment="v0"), "AutoAugment .from timm"),
        (timm_data.create_transform(8, is_training=True, auto_augment="rand-t3a"), "RandAugment.*operations"),
        (timm_data.create_transform(8, is_training=True, re_prob=0.5, re_mode="rand"), "RandomErasing.*mode='rand'"),
        (timm_data.create_transform(8, is_training=True, train_crop_mode="rkrc"), "ResizeKeepRatio.*random scale"),
        (timm_data.rand_augment_transform("rand-m9", {"translate_pct": 0.1}), "RandAugment.*settings"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_honoured_is_named(pack_path, step, words):
    with pytest.raises(seekless.UsageError, match=f"{words}.*workers=N"):
        seekless.Loader(pack_path, 8, transform=[CROP, step])


@pytest.mark.parametrize(
    ("theirs", "ours"),
    [
        (torch.nn.Sequential(v1.CenterCrop(8), torch.nn.Identity()), T.CenterCrop(8)),
        (v1.RandomApply(torch.nn.ModuleList([v2.Grayscale(3)]), 0.3), T.RandomApply([T.Grayscale(3)], 0.3)),
        (v2.RandomChoice([v1.Grayscale(3), v2.RGB()], [3, 1]), T.RandomChoice([T.Grayscale(3), []], [3, 1])),
        (v2.RandomCrop(30, (1, 2, 3, 4), fill={"others": 9}), T.RandomCrop(30, (1, 2, 3, 4), fill=9)),
        (v2.RandAugment(3, 5, 11, "bilinear", (1, 2, 3)), T.RandAugment(3, 5, 11, 2, (1, 2, 3))),
        (v2.TrivialAugmentWide(), T.TrivialAugmentWide()),
        (v2.AutoAugment(v2.AutoAugmentPolicy.SVHN), T.AutoAugment("svhn")),
        ([v1.ToTensor(), v2.RandomErasing(value="random")], [T.ToTensor(), T.RandomErasing(value="random")]),
        (v2.ToDtype({torchvision.tv_tensors.Image: torch.float16, "others": None}), T.ToDtype(np.float16)),
        ([v1.ToTensor(), v1.Normalize(torch.ones(3), np.full(3, 2))], [T.ToTensor(), T.Normalize(1, 2)]),
        (
            timm_data.rand_augment_transform("rand-m7-n3-p0.7-mstd0.5-mmax8-inc1", {"img_mean": (1, 2, 3)}),
            T.TimmRandAugment("rand-m7-n3-p0.7-mstd0.5-mmax8-inc1", fill=(1, 2, 3)),
        ),
    ],
    ids=lambda value: type(value).__name__,
)
def test_their_steps_run_as_ours(pack_path, theirs, ours):
    np.testing.assert_array_equal(load(pack_path, [CROP, theirs]), load(pack_path, [CROP, ours]), strict=True)


@pytest.mark.parametrize(
    "preset",
    [
        PRESET(crop_size=48, resize_size=56),
        v2.Compose([v2.ToImage(), v2.ToDtype(torch.float32, scale=True), PRESET(crop_size=48, resize_size=56)]),
        timm_data.create_transform(48, interpolation="bicubic", crop_pct=0.9),
    ],
    ids=["torchvision", "torchvision on floats", "timm"],
)
def test_evaluation_presets(pack_path, image_folder, preset):
    theirs = np.stack([planes(preset(image)) for image in originals(image_folder)])
    assert difference(load(pack_path, preset), theirs) <= 2.01 / 255 / 0.224


@pytest.mark.parametrize("module", [v1, v2], ids=["v1", "v2"])
@pytest.mark.parametrize("dtypes", [[torch.float32], [torch.uint8], [torch.float32, torch.float16]], ids=str)
def test_convert_image_dtype_rounds_as_its_version_does(pack_path, image_folder, module, dtypes):
    steps = v1.Compose([v1.CenterCrop(32), v1.PILToTensor(), *map(module.ConvertImageDtype, dtypes)])
    theirs = np.stack([planes(steps(image)) for image in originals(image_folder)])
    np.testing.assert_array_equal(load(pack_path, steps), theirs, strict=True)


def test_a_lone_view_is_one_view_and_rgb_restores_grey_ones(pack_path):
    (images,) = load(pack_path, [T.Views(T.Compose([CROP, T.Grayscale()])), v2.RGB()])
    assert images.shape == (101, 3, 32, 32)


@pytest.mark.parametrize("config", ["rand-m9-mstd0.5-inc1", "rand-m9-mstd0.5"])
def test_a_timm_that_takes_inc0_for_inc1_keeps_its_policy(pack_path, monkeypatch, config):
    build = timm_data.rand_augment_transform
    monkeypatch.setattr(
        "timm.data.auto_augment.rand_augment_transform",
        lambda config, hparams: build(config.replace("-inc0", "-inc1"), hparams),
    )
    theirs, ours = build(config, {}), T.TimmRandAugment(config)
    np.testing.assert_array_equal(load(pack_path, [CROP, theirs]), load(pack_path, [CROP, ours]))


@pytest.mark.parametrize("interpolation", ["bicubic", "random"])
def test_timms_training_transform(pack_path, interpolation):
    options = {"auto_augment": "rand-m9-mstd0.5-inc1", "re_prob": 0.25, "re_mode": "pixel"}
    images = load(pack_path, timm_data.create_transform(48, is_training=True, interpolation=interpolation, **options))
    assert (images.shape, images.dtype) == ((101, 3, 48, 48), np.float32)
    assert np.abs(images).max() > 3  # only erasing's noise lies beyond the normalised levels
