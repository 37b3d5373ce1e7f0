"""ImageFolder's target= and transforms=, against a dataset that builds v2's inputs from the sources."""

import functools
import pickle

import numpy as np
import pytest
import torch
import torchvision
from drop_in import plain
from PIL import Image, ImageOps
from target_support import SOURCES, TAGS
from torchvision import tv_tensors
from torchvision.datasets import wrap_dataset_for_transforms_v2
from torchvision.transforms import v2

import seekless
from seekless.torch import DataLoader, ImageFolder

TO_FLOAT = v2.ToDtype({tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64, "others": None}, scale=True)
FIXED = [v2.RandomHorizontalFlip(1), v2.Pad(4, fill={tv_tensors.Mask: 255, "others": 0}), v2.CenterCrop(32)]


def source_values(number):
    source = SOURCES[number]
    boxes = tv_tensors.BoundingBoxes(source.boxes.reshape(-1, 4), format="XYXY", canvas_size=source.mask.shape)
    return {
        "label": number % 2,
        "id": number,
        "path": f"images/{number:02}.png",
        "mask": tv_tensors.Mask(source.mask),
        "twin": source.twin,
        "boxes": {"boxes": boxes, "labels": torch.tensor(source.labels), "iscrowd": torch.tensor(source.crowds)},
        "caption": source.caption,
        "meta": {"n": [number]},
        "age": torch.tensor(source.age),
        "tags": torch.tensor([float(tag in source.tags) for tag in TAGS]),
        "vector": torch.tensor(source.vector),
    }


def expected(target, joint=lambda *sample: sample):
    samples = []
    for number, source in enumerate(SOURCES):
        values = source_values(number)
        samples.append(
            joint(source.image, values[target] if isinstance(target, str) else {n: values[n] for n in target})
        )
    return samples


def unchanged(image, target):
    return image, target


def as_columns(samples):
    return tuple(zip(*samples, strict=True))


@pytest.mark.parametrize("target", ["mask", "caption", list(source_values(0))])
@pytest.mark.parametrize(
    ("steps", "in_python"),
    [
        ([v2.Identity()], None),
        (FIXED, None),
        ([*FIXED, v2.ToImage(), TO_FLOAT], None),
        ([*FIXED, v2.ToImage(), TO_FLOAT, v2.ToPureTensor()], None),
        ([*FIXED[:2], unchanged, FIXED[2], v2.ToImage()], "unchanged, CenterCrop, ToImage"),
    ],
)
def test_samples_are_v2s(target_pack, target, steps, in_python):
    joint = v2.Compose(steps)
    dataset = ImageFolder(target_pack, target=target, transforms=joint)
    assert plain(list(dataset)) == plain(expected(target, joint))
    assert f"Python: {in_python}" in repr(dataset) if in_python else "Python" not in repr(dataset)
    assert plain(pickle.loads(pickle.dumps(dataset))[1]) == plain(dataset[1])


def test_boxes_know_the_size_of_their_image(target_pack):
    for options, size in [({"transforms": v2.Resize((20, 30))}, (20, 30)), ({}, (48, 64))]:
        assert ImageFolder(target_pack, target="boxes", **options)[0][1]["boxes"].canvas_size == size


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("mask", {}),
        (["label", "id", "mask", "twin", "caption", "meta", "age", "tags", "vector"], {}),
        ("boxes", {"collate_fn": as_columns}),
        ("boxes", {"collate_fn": as_columns, "num_workers": 1}),
        (["mask", "twin", "boxes"], {"batch_size": None}),
    ],
)
def test_batches_are_torchs(target_pack, target, options):
    joint = v2.Compose([*FIXED[: 2 if options else 3], v2.ToImage(), TO_FLOAT])
    options = {"batch_size": 4, **options}
    loader = DataLoader(ImageFolder(target_pack, target=target, transforms=joint), **options)
    assert plain(list(loader)) == plain(list(torch.utils.data.DataLoader(expected(target, joint), **options)))
    assert loader.stats()["images"] == len(SOURCES)


@pytest.mark.parametrize("python_steps", [[], [unchanged]])
def test_drawn_crops_keep_the_mask_on_the_image(target_pack, python_steps):
    joint = v2.Compose([v2.RandomCrop(24), v2.RandomHorizontalFlip(), *python_steps, v2.ToImage()])
    dataset = ImageFolder(target_pack, target=["id", "places"], transforms=joint)
    for images, targets in DataLoader(dataset, 5, shuffle=True):
        for image, id, places in zip(images, targets["id"], targets["places"].numpy() - 1, strict=True):
            assert np.array_equal(image.permute(1, 2, 0), np.asarray(SOURCES[id].image)[places // 256, places % 256])


class OwnFlip(v2.RandomHorizontalFlip):
    pass


@pytest.mark.parametrize(
    ("transform", "target_transform"),
    [
        (v2.Compose([v2.RandomHorizontalFlip(1), v2.ToImage()]), None),
        (v2.CenterCrop(32), None),
        (v2.CenterCrop(32), v2.CenterCrop(30)),
        (v2.Resize(32), lambda mask: mask.long()),
        (v2.RandomCrop(8), v2.RandomCrop(8)),
        (v2.RandomApply([v2.Pad(2)]), v2.Pad(2)),
        (v2.RandAugment(), None),
        (v2.ElasticTransform(), None),
        (OwnFlip(), None),
        (v2.Lambda(ImageOps.mirror), None),
        (ImageOps.mirror, None),
        (np.fliplr, None),
        ([seekless.transforms.RandomVerticalFlip()], None),
    ],
)
def test_a_transform_that_could_leave_the_mask_behind_is_refused(target_pack, transform, target_transform):
    refused = functools.partial(pytest.raises, seekless.UsageError, match="in transform= .*transforms=")
    with refused():
        ImageFolder(target_pack, transform, target_transform, target="mask")
    assigned, appended = (ImageFolder(target_pack, v2.Compose([v2.RGB()]), target="mask") for _ in range(2))
    chosen = ImageFolder(target_pack, transform)
    assert assigned[0][1].shape == appended[0][1].shape == (48, 64)
    assigned.transform = transform
    appended.transform.transforms.insert(0, transform)
    chosen.target = "boxes"
    for dataset in (assigned, appended, chosen):
        dataset.target_transform = target_transform
        with refused():
            dataset[0]
        with refused():
            next(iter(DataLoader(dataset, 1)))
    with refused():
        wrap_dataset_for_transforms_v2(assigned)[0]


def test_a_transform_may_recolor_the_image_alone_or_make_moves_that_the_target_repeats(target_pack):
    recolor = v2.Compose([v2.RandomApply([v2.RandomInvert(1)], 1), v2.RandomGrayscale(1), np.array])
    theirs = expected("mask", lambda image, mask: (recolor(image), mask))
    assert plain(list(ImageFolder(target_pack, recolor, target="mask"))) == plain(theirs)
    crop = v2.Compose([v2.CenterCrop(32), v2.ToImage()])
    dataset = ImageFolder(target_pack, crop, crop, target="mask")
    theirs = expected("mask", lambda image, mask: (crop(image), crop(mask)))
    assert plain(list(DataLoader(dataset, 4))) == plain(list(torch.utils.data.DataLoader(theirs, 4)))


def test_own_loader_and_any_function(target_pack):
    def joint(image, target):
        return image.size, target["mask"].shape, target["caption"]

    dataset = ImageFolder(target_pack, loader=lambda path: Image.open(path).copy(), target=["mask", "caption"])
    dataset.transforms = lambda *sample: (joint(*sample), None)
    assert dataset[1] == (((40, 72), (72, 40), SOURCES[1].caption), None)
    assert ImageFolder(target_pack, transforms=lambda image, label: (image.size, -label))[1] == ((40, 72), -1)


def test_mistakes_are_named(target_pack):
    with pytest.raises(seekless.UsageError, match="no field 'masks'"):
        ImageFolder(target_pack, target="masks")
    with pytest.raises(seekless.UsageError, match="either transforms="):
        ImageFolder(target_pack, v2.ToImage(), transforms=v2.ToImage())
    with pytest.raises(seekless.UsageError, match="reads one pack"):
        ImageFolder([target_pack, target_pack])


@pytest.mark.parametrize("target", ["boxes", ["label", "mask", "boxes"]])
@pytest.mark.parametrize("loader", [None, lambda path: Image.open(path).copy()])
def test_sanitizing_in_python_takes_crowd_flags_along_as_it_does_natively(target_pack, target, loader):
    if target != "boxes" and torchvision.__version__.startswith("0.18."):
        pytest.skip("this torchvision takes every mask for one of each object, and raises")
    crop, sanitize = v2.CenterCrop(20), v2.SanitizeBoundingBoxes()
    native = ImageFolder(target_pack, target=target, transforms=v2.Compose([crop, sanitize]))
    split = ImageFolder(target_pack, loader=loader, target=target, transforms=v2.Compose([crop, unchanged, sanitize]))
    assert "Python" not in repr(native)
    assert plain([values for _, values in split]) == plain([values for _, values in native])
    kept = [len((values if target == "boxes" else values["boxes"])["iscrowd"]) for _, values in split]
    assert 0 < sum(kept) < sum(len(source.crowds) for source in SOURCES)


@pytest.mark.parametrize(
    ("target", "dtypes"),
    [
        ("mask", {tv_tensors.Mask: torch.float32, "others": None}),
        ("mask", {"others": torch.int32}),
        ("boxes", {tv_tensors.BoundingBoxes: torch.float64, "others": None}),
    ],
)
def test_a_type_that_targets_cannot_get_natively_is_not_ignored(target_pack, target, dtypes):
    to_dtype = v2.ToDtype({tv_tensors.Image: torch.float32, **dtypes}, scale=True)
    joint = v2.Compose([v2.CenterCrop(32), v2.ToImage(), to_dtype])
    assert plain(list(ImageFolder(target_pack, target=target, transforms=joint))) == plain(expected(target, joint))
    with pytest.raises(seekless.UsageError, match="can only become"):
        seekless.Loader(target_pack, 2, joint, target=target)
    assert next(iter(seekless.Loader(target_pack, 2, joint)))[0].dtype == np.float32


def test_a_size_that_a_second_image_cannot_follow_is_refused(target_pack):
    dataset = ImageFolder(target_pack, target="quarter", transforms=v2.Resize(32))
    with pytest.raises(seekless.UsageError, match=r"multiples of 4.*42 x 32"):
        dataset[0]
