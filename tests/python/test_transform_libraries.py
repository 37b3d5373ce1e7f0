"""The transforms that timm and open_clip build run natively, with their pixels."""

import numpy as np
import pytest
from transform_support import load, originals, planes

import seekless
from seekless import transforms as T

timm_data = pytest.importorskip("timm.data")
v1 = pytest.importorskip("torchvision.transforms")
v2 = pytest.importorskip("torchvision.transforms.v2")


@pytest.fixture(scope="module")
def open_clip():
    return pytest.importorskip("open_clip.transform")


def assert_same_as_in_python(pack, folder, transform):
    theirs = np.stack([planes(transform(image)) for image in originals(folder)])
    np.testing.assert_array_equal(load(pack, transform), theirs, strict=True)


@pytest.mark.parametrize("use_prefetcher", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"input_size": 48},
        {"input_size": (3, 30, 52), "interpolation": "bicubic"},
        {"input_size": 48, "crop_mode": "squash", "interpolation": "lanczos"},
        {"input_size": (3, 52, 30), "crop_mode": "border", "crop_pct": 0.95},
        {"input_size": 48, "is_training": True, "no_aug": True},
    ],
    ids=str,
)
def test_timms_fixed_transforms(pack_path, image_folder, options, use_prefetcher):
    transform = timm_data.create_transform(**options, use_prefetcher=use_prefetcher)
    assert_same_as_in_python(pack_path, image_folder, transform)


def test_timms_training_transform_for_its_prefetcher(pack_path):
    theirs = timm_data.create_transform(48, is_training=True, use_prefetcher=True)
    ours = [T.RandomResizedCrop(48), T.RandomHorizontalFlip(), T.ColorJitter(0.4, 0.4, 0.4)]
    np.testing.assert_array_equal(load(pack_path, theirs), load(pack_path, ours), strict=True)


@pytest.mark.parametrize("size", [48, (30, 52)], ids=str)
@pytest.mark.parametrize("resize_mode", ["shortest", "longest", "squash"])
def test_open_clips_validation_transforms(pack_path, image_folder, open_clip, size, resize_mode):
    transform = open_clip.image_transform(size, is_train=False, resize_mode=resize_mode, fill_color=77)
    assert_same_as_in_python(pack_path, image_folder, transform)


def test_open_clips_function_restores_three_channels(pack_path, image_folder, open_clip):
    transform = v1.Compose([v1.CenterCrop(32), v1.Grayscale(), open_clip._convert_to_rgb])
    assert_same_as_in_python(pack_path, image_folder, transform)


def test_open_clips_training_transforms(pack_path, open_clip):
    crop = T.RandomResizedCrop(48, (0.9, 1), interpolation="bicubic")
    values = [T.ToTensor(), T.Normalize(open_clip.OPENAI_DATASET_MEAN, open_clip.OPENAI_DATASET_STD)]
    colors = [T.RandomApply([T.ColorJitter(0.3, 0.2, 0.4, 0.1)], 0.8), T.RandomApply([T.Grayscale(3)], 0.2)]
    config = {"color_jitter": (0.3, 0.2, 0.4, 0.1), "color_jitter_prob": 0.8, "gray_scale_prob": 0.2}
    np.testing.assert_array_equal(load(pack_path, open_clip.image_transform(48, True)), load(pack_path, [crop, values]))
    with pytest.warns(UserWarning, match="Unused"):  # it reads these settings, but does not tick them off
        theirs = open_clip.image_transform(48, True, aug_cfg=config)
    np.testing.assert_array_equal(load(pack_path, theirs), load(pack_path, [crop, colors, values]))


def test_box_steps_are_understood_without_the_arguments_that_older_releases_lack(target_pack):
    """torchvision 0.18 has no min_area, and 0.22 no clamping_mode."""

    def older(kind, parameters, **attributes):
        members = {"__module__": kind.__module__, "__init__": parameters, "__call__": None, **attributes}
        return type(kind.__name__, (), members)()

    clamp = older(v2.ClampBoundingBoxes, lambda self: None)
    sanitize = older(
        v2.SanitizeBoundingBoxes, lambda self, min_size=1, labels_getter=None: None, min_size=4, labels_getter=None
    )

    def boxes(*steps):
        (_, found), *_ = seekless.Loader(target_pack, 8, [v2.CenterCrop(20), *steps], target="boxes")
        return [each["boxes"].tolist() for each in found]

    assert boxes(clamp, sanitize) == boxes(v2.ClampBoundingBoxes(), v2.SanitizeBoundingBoxes(4)) != boxes()
