"""Masks, second images and boxes follow the image as they do in torchvision's v2."""

import random

import numpy as np
import pytest
from target_support import SOURCES
from transform_support import difference, planes

import seekless
from seekless import transforms as T

torch = pytest.importorskip("torch")
stats = pytest.importorskip("scipy.stats")
tv_tensors = pytest.importorskip("torchvision.tv_tensors")
v2 = pytest.importorskip("torchvision.transforms.v2")

FILL = {tv_tensors.Mask: 255, "others": (9, 8, 0)}
SANITIZE = v2.SanitizeBoundingBoxes(2, 9, labels_getter=lambda sample: (sample["labels"], sample["iscrowd"]))


def torch_fuses_products():
    """Then the ties in a warp of a mask fall another way, as docs/reference/fields.md says."""
    grid, terms = torch.arange(3000.0).view(1, -1, 3), torch.tensor([[[0.1, 0.7], [0.3, 1.1], [0.9, 1.3]]])
    x, y, z = (grid[..., None] * terms).unbind(2)
    return not torch.equal(grid.bmm(terms), x + y + z)


TIED_SHARE = 0.005 if torch_fuses_products() else 0


def read(pack, steps, target, epochs=1, **options):
    """Yields each sample's source, image and targets."""
    loader = seekless.Loader(pack, 16, steps, target=[*target, "id"], stack=False, threads=1, **options)
    for _ in range(epochs):
        for images, targets in loader:
            for place, image in enumerate(images):
                yield SOURCES[targets["id"][place]], image, {name: targets[name][place] for name in target}


def as_v2(source, with_boxes=True):
    boxes = {
        "boxes": tv_tensors.BoundingBoxes(source.boxes, format="XYXY", canvas_size=source.mask.shape),
        "labels": torch.tensor(source.labels),
        "iscrowd": torch.tensor(source.crowds),
    }
    masks = {"mask": tv_tensors.Mask(source.mask), "places": tv_tensors.Mask(source.places.astype(np.int32))}
    return {"image": source.image, "twin": source.twin, **masks, **(boxes if with_boxes else {})}


def assert_same_targets(ours, theirs, context=None):
    for name in ours.keys() & {"mask", "places"}:
        mask = theirs[name].numpy()
        assert (ours[name].shape, ours[name].dtype) == (mask.shape, mask.dtype), context
        assert np.mean(ours[name] != mask) <= TIED_SHARE, context
    if "boxes" in ours:
        np.testing.assert_allclose(
            ours["boxes"]["boxes"], theirs["boxes"], atol=0.01, strict=True, err_msg=str(context)
        )
        for name in ("labels", "iscrowd"):
            np.testing.assert_array_equal(ours["boxes"][name], theirs[name].numpy(), strict=True)


def any_fixed_step(draw, with_boxes):
    size = (draw.randint(12, 150), draw.randint(12, 150))
    resize = v2.InterpolationMode(draw.choice(["nearest", "nearest-exact", "bilinear", "bicubic"]))
    fill = draw.choice([0, 77, FILL, {tv_tensors.Mask: 201}])
    angle, scale = [draw.uniform(-180, 180)] * 2, [draw.uniform(0.6, 1.7)] * 2
    center = draw.choice([None, (draw.uniform(0, 30), draw.uniform(0, 30))])
    mode = "constant" if with_boxes else draw.choice(["constant", "edge", "reflect", "symmetric"])
    steps = [
        v2.Resize(size, resize),
        v2.Resize(size[0], resize),
        v2.CenterCrop(size),
        v2.RandomResizedCrop(size, (2, 2), scale, resize),
        v2.Pad([draw.randrange(4) for _ in range(4)], fill, mode),
        v2.RandomHorizontalFlip(1),
        v2.RandomVerticalFlip(1),
        v2.RandomRotation(angle, center=center, fill=fill),
        v2.Compose(
            [v2.ClampBoundingBoxes(), v2.RandomRotation(draw.choice([angle, (90, 90)]), expand=True, fill=fill)]
        ),
        v2.RandomAffine(angle, None, scale, [draw.uniform(-30, 30)] * 2, fill=fill, center=center),
        v2.RandomResize(size[0], size[0] + 1, resize),
        v2.RandomShortestSize(size[0], size[1] + 20, resize),
        v2.ScaleJitter(size, scale, resize),
        v2.ColorJitter(scale),
    ]
    return draw.choice(steps + [SANITIZE, v2.ClampBoundingBoxes()] * with_boxes)


def test_fixed_pipelines_give_torchvisions_targets(target_pack):
    draw = random.Random(0)
    for _ in range(200):
        with_boxes = draw.random() < 0.7
        steps = v2.Compose([any_fixed_step(draw, with_boxes) for _ in range(draw.randint(1, 4))])
        target = ["mask", "places", "twin"] + ["boxes"] * with_boxes
        for source, image, ours in read(target_pack, steps, target, indices=draw.sample([0, 1, 2, 4, 5, 6], 2)):
            theirs = as_v2(source, with_boxes)
            for step in steps.transforms:
                theirs = step(theirs)
                if with_boxes:  # after an expanding rotation, v2's idea of the size can be a pixel off its own image's
                    theirs["boxes"].canvas_size = theirs["image"].size[::-1]
            assert_same_targets(ours, theirs, steps)
            assert difference(image, planes(theirs["image"])) == 0, steps
            assert difference(ours["twin"], planes(theirs["twin"])) == 0, steps


def test_a_perspective_moves_targets_as_torchvisions_does(target_pack):
    step = v2.RandomPerspective(0.6, 1, fill=FILL)
    for source, image, ours in read(target_pack, step, ["mask", "places", "boxes"], indices=[0, 1, 2, 4], epochs=5):
        start, end = source.boxes[:4, :2].tolist(), ours["boxes"]["boxes"][:4, :2].round().tolist()
        theirs = as_v2(source)
        for name, fill in {"image": [9, 8, 0], "mask": 255, "places": 255, "boxes": None}.items():
            theirs[name] = v2.functional.perspective(theirs[name], start, end, fill=fill)
        assert_same_targets(ours, theirs)
        assert difference(image, planes(theirs["image"])) <= 1


RANDOM_PIPELINES = {
    "classic": [T.RandomResizedCrop(96, (0.2, 1)), T.RandomHorizontalFlip(), T.RandomVerticalFlip()],
    "segmentation": [T.RandomResize(80, 200), T.RandomHorizontalFlip(), T.RandomCrop(112, pad_if_needed=True)],
    "ssd": [T.RandomZoomOut(side_range=(1, 2)), T.RandomIoUCrop(), T.RandomHorizontalFlip()],
    "jitter": [T.ScaleJitter((200, 200), (1, 2)), T.CenterCrop(160), T.RandomShortestSize([160, 200])],
    "warps": T.RandomOrder([T.RandomAffine(40, (0.1, 0.1), (1, 1.5), 10), T.RandomPerspective(0.3), T.RandomCrop(40)]),
}


@pytest.mark.parametrize("steps", RANDOM_PIPELINES.values(), ids=RANDOM_PIPELINES.keys())
def test_random_pipelines_keep_everything_aligned(target_pack, steps):
    """Each picture's pixels say where they came from, and its blue is 255 only where it shows no padding."""
    boxes_seen = 0
    for source, image, ours in read(
        target_pack, [T.ClampBoundingBoxes(), steps], ["places", "double", "quarter", "boxes"], epochs=3
    ):
        places = ours["places"] - 1
        where = np.stack([places % 256, places // 256])
        assert np.mean((places >= 0) == (image[2] > 127)) > 0.93
        # The last number is an offset that is there by construction. torch's nearest leans half a pixel left.
        for picture, other, tolerance, offset in [
            (image, where, 2, 0.7),
            (ours["double"].reshape(3, len(places), 2, -1, 2).mean(axis=(2, 4)), image[:2], 2, 0),
            (ours["quarter"].repeat(4, 1).repeat(4, 2), image[:2], 12, 1.5),
        ]:
            error = (picture[:2].astype(float) - other)[:, (picture[2] == 255) & (image[2] == 255) & (places >= 0)]
            assert np.abs(error).max(initial=0) <= tolerance
            assert error.size < 2000 or np.abs(error.mean(axis=1)).max() <= offset + 0.6

        for before, after in zip(source.boxes, ours["boxes"]["boxes"], strict=True):
            inner = before + np.array([1, 1, -2, -2])
            rows, columns = np.nonzero((places >= 0) & ((inner[:2] <= where.T) & (inner[2:] >= where.T)).all(axis=2).T)
            if not rows.size or (after[:2] == after[2:]).all():  # RandomIoUCrop leaves a dropped box as a point
                continue
            boxes_seen += 1
            seen = np.array([columns.min(), rows.min(), columns.max() + 1, rows.max() + 1])
            assert (after[:2] <= seen[:2] + 1).all() and (after[2:] >= seen[2:] - 1).all()
            if not isinstance(steps, T.RandomOrder):  # a turned box is larger than its object
                zoom = max(
                    places.shape[1] / (np.ptp(where[0][places >= 0]) + 1),
                    places.shape[0] / (np.ptp(where[1][places >= 0]) + 1),
                )
                assert np.abs(after - seen).max() <= 3 * zoom + 2
    assert boxes_seen > 50


def test_a_smaller_second_image_gets_exactly_the_same_crop(target_pack):
    steps = [T.RandomCrop(24), T.Views(T.RandomCrop(16), T.CenterCrop((12, 20))), T.ToTensor()]
    for images, targets in seekless.Loader(target_pack, 5, steps, target=["quarter", "double"]):
        for image, quarter, double in zip(images, targets["quarter"], targets["double"], strict=True):
            np.testing.assert_array_equal(quarter, image[..., ::4, ::4], strict=True)
            np.testing.assert_array_equal(double, image.repeat(2, 2).repeat(2, 3), strict=True)
    with pytest.raises(seekless.UsageError, match=r"\.png.*must be multiples of 4.*18 x 18"):
        next(iter(seekless.Loader(target_pack, 5, T.RandomCrop(18), target="quarter")))


def test_each_view_has_its_own_mask_and_boxes(target_pack):
    view = [T.RandomResizedCrop(32, interpolation="nearest"), T.RandomHorizontalFlip()]
    steps = [T.RandomVerticalFlip(), T.Views(view, T.RandomCrop(20), [])]
    ((views, targets),) = seekless.Loader(target_pack, 14, steps, target=["places", "boxes", "double"], stack=False)
    assert [len(value) for value in (views, *targets.values())] == [3] * 4
    for number, images in enumerate(views):
        for image, places, boxes, double in zip(images, *(targets[name][number] for name in targets), strict=True):
            assert difference(image[:2], np.stack([(places - 1) % 256, (places - 1) // 256])) <= (
                3 if number == 0 else 0
            )
            assert difference(image, double[:, ::2, ::2]) <= (2 if number == 0 else 0)
            assert number == 2 or boxes["boxes"].max(initial=0) <= image.shape[2]


def box_measures(sample):
    image, boxes = sample
    return (
        *image.shape[1:],
        image[0, 0, 0],
        image[1, -1, -1],
        *image.mean(axis=(1, 2)),
        len(boxes),
        boxes.sum().round(1),
    )


@pytest.mark.parametrize(
    "steps",
    [
        [v2.RandomResize(20, 30)],
        [v2.RandomShortestSize([20, 30, 50], 60)],
        [v2.ScaleJitter((60, 30))],
        [v2.RandomZoomOut(FILL, (1, 2), 0.8)],
        [v2.RandomIoUCrop(trials=4), v2.SanitizeBoundingBoxes()],
        [v2.RandomIoUCrop(0.2, 0.7, 0.8, 1.5, [0.3], 5), v2.SanitizeBoundingBoxes()],
        [v2.RandomPhotometricDistort((0.5, 1), hue=(-0.2, 0.2), p=0.6)],
    ],
    ids=lambda steps: type(steps[0]).__name__,
)
def test_parameters_follow_torchvisions(target_pack, steps):
    count = 400
    torch.manual_seed(0)
    sample = {name: value for name, value in as_v2(SOURCES[0]).items() if name in ("image", "boxes", "labels")}
    theirs = [v2.Compose(steps)(sample) for _ in range(count)]
    theirs = [(planes(result["image"]), result["boxes"].numpy()) for result in theirs]
    ours = [
        (image, each["boxes"]["boxes"]) for _, image, each in read(target_pack, steps, ["boxes"], count, indices=[0])
    ]
    for number, pair in enumerate(
        zip(*(np.transpose(list(map(box_measures, each))) for each in (ours, theirs)), strict=True)
    ):
        assert stats.ks_2samp(*pair, method="asymp").pvalue > 1e-4, f"measure {number}"


def test_a_photometric_distortion_is_one_of_torchvisions(target_pack):
    step = v2.RandomPhotometricDistort((1.2, 1.2), (0.6, 0.6), (1.4, 1.4), (0.1, 0.1), p=1)
    torch.manual_seed(0)
    theirs = np.unique([planes(step(SOURCES[0].twin)) for _ in range(100)], axis=0).astype(np.int16)
    errors = [
        np.abs(theirs - ours["twin"]).max(axis=(1, 2, 3))
        for *_, ours in read(target_pack, step, ["twin"], 100, indices=[0])
    ]
    assert np.min(errors, axis=1).max() <= 1
    assert len(set(np.argmin(errors, axis=1))) == len(theirs) == 12


def test_torchvisions_segmentation_recipe_gives_int64_masks(target_pack):
    types = {tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64, "others": None}
    fill = {tv_tensors.Image: 50, tv_tensors.Mask: -100, "others": 0}
    steps = v2.Compose(
        [
            v2.CenterCrop(30),
            v2.ToDtype({tv_tensors.Mask: torch.int64, "others": None}),
            v2.Pad(2, fill),
            v2.ToImage(),
            v2.ToDtype(types, scale=True),
        ]
    )
    for source, image, ours in read(target_pack, steps, ["mask"]):
        theirs = steps(as_v2(source, with_boxes=False))
        assert_same_targets(ours, theirs)
        np.testing.assert_array_equal(image, theirs["image"].numpy(), strict=True)


@pytest.mark.parametrize(
    ("step", "target", "words"),
    [
        (T.RandAugment(), "mask", "RandAugment: masks, boxes and second images cannot follow"),
        (T.Pad(1, (1, 2, 3)), "mask", "Pad: fill is a colour"),
        (v2.RandomRotation(9, fill={"others": (1, 2, 3)}), "mask", "RandomRotation: fill is a colour"),
        (T.Pad(1, {"Mask": -100}), "mask", "fill of a uint8 mask must be between 0 and 255"),
        (T.RandomCrop(8, 2, padding_mode="reflect"), "boxes", "repeats objects without their boxes"),
        (T.RandomRotation(9, expand=True, center=(0, 0)), "boxes", "boxes cannot follow"),
        (T.RandomIoUCrop(), "mask", "must hold one field of boxes"),
        (T.SanitizeBoundingBoxes(), "label", "holds no boxes"),
        (v2.ConvertBoundingBoxFormat("XYWH"), "boxes", "XYXY only"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_a_target_cannot_follow_is_refused(target_pack, step, target, words):
    with pytest.raises(seekless.UsageError, match=words):
        seekless.Loader(target_pack, 4, [step, T.Resize((8, 8))], target=target)
