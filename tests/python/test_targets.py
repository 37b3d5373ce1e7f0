"""target= and stack= on both loaders."""

import itertools
import pickle
import shutil

import numpy as np
import pytest
from target_support import SOURCES, TAGS
from transform_support import planes

import seekless
from seekless import transforms as T
from seekless._pipeline import upload

torch = pytest.importorskip("torch")
v2 = pytest.importorskip("torchvision.transforms.v2")
fake_cuda = pytest.importorskip("fake_cuda")
torch_loaders = pytest.importorskip("seekless.torch")

EVERYTHING = ["label", "id", "path", "mask", "places", "twin", "boxes", "caption", "meta", "vector", "age", "tags"]
CROP = [T.RandomResizedCrop(24), T.RandomHorizontalFlip()]


def plain(value):
    """Lists and dicts that compare with ==, and keep the types of arrays."""
    if isinstance(value, dict):
        return {key: plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return (str(value.dtype).removeprefix("torch."), value.tolist()) if hasattr(value, "dtype") else value


def stored(id):
    source = SOURCES[id]
    return {
        "label": np.int64(id % 2),
        "id": np.int64(id),
        "path": f"images/{id:02}.png",
        "mask": source.mask,
        "places": source.places.astype(np.int32),
        "twin": planes(source.twin),
        "boxes": {"boxes": source.boxes, "labels": source.labels, "iscrowd": source.crowds},
        "caption": source.caption,
        "meta": {"n": [id]},
        "vector": source.vector,
        "age": np.float32(source.age),
        "tags": np.float32([tag in source.tags for tag in TAGS]),
    }


def assert_as_stored(targets):
    for place, id in enumerate(targets["id"].tolist()):
        assert plain({name: values[place] for name, values in targets.items()}) == plain(stored(id))


@pytest.mark.parametrize("loader", [seekless.Loader, torch_loaders.Loader])
@pytest.mark.parametrize("options", [{"stack": False}, {"decode": False}, {"batch_size": 1}], ids=str)
def test_every_kind_arrives_as_it_was_packed(target_pack, loader, options):
    seen = []
    for images, targets in loader(target_pack, **{"batch_size": 4, **options}, target=EVERYTHING, shuffle=True):
        assert list(targets) == EVERYTHING
        assert_as_stored(targets)
        seen += targets["id"].tolist()
        if "decode" not in options:
            assert plain(list(images)) == plain([planes(SOURCES[id].image) for id in targets["id"]])
    assert sorted(seen) == list(range(len(SOURCES)))


def test_stacking_and_targets_change_no_pixel(target_pack):
    def epoch(**options):
        return list(seekless.Loader(target_pack, 4, [*CROP, T.ToTensor()], shuffle=True, channels_last=True, **options))

    for (alone, _), (images, stacked), (each, lists) in zip(
        epoch(), epoch(target=EVERYTHING), epoch(target=EVERYTHING, stack=False), strict=True
    ):
        assert plain(alone) == plain(images) == plain(np.stack(each))
        assert plain(stacked) == plain(lists | {name: np.stack(lists[name]) for name in ("mask", "places", "twin")})
        assert stacked["twin"].shape == images.shape == (*stacked["mask"].shape, 3)


def test_one_name_gives_its_values_alone(target_pack):
    _, masks, ids = next(iter(torch_loaders.Loader(target_pack, 3, T.CenterCrop(8), target="mask", with_ids=True)))
    assert (masks.shape, masks.dtype, ids.shape) == ((3, 8, 8), torch.uint8, (3,))


@pytest.mark.parametrize("stack", [True, False])
def test_ranks_weights_and_a_resume(target_pack, stack):
    def loader(rank, threads):
        weights = np.arange(len(SOURCES)) % 3
        options = {"target": EVERYTHING, "stack": stack, "rank": rank, "world_size": 2, "threads": threads}
        return seekless.Loader(target_pack, 2, CROP, shuffle=True, weights=weights, **options)

    for rank in range(2):
        whole = list(loader(rank, 1))
        for _, targets in whole:
            assert (targets["id"] % 3).all() and targets["caption"] == [SOURCES[id].caption for id in targets["id"]]
        first, second = loader(rank, 3), pickle.loads(pickle.dumps(loader(rank, 2)))
        before = list(itertools.islice(first, 2))
        second.load_state_dict(first.state_dict())
        assert plain(before + list(second)) == plain(whole)


def test_a_replacement_brings_its_own_targets(target_pack, tmp_path):
    pack = shutil.copytree(target_pack, tmp_path / "copy.pack")
    shard = next(pack.glob("shard-*"))
    data = bytearray(shard.read_bytes())
    data[data.index(b"images/04.png") + 500] ^= 1
    shard.write_bytes(data)
    with pytest.raises(seekless.CorruptDataError, match=r"04\.png"):
        list(seekless.Loader(pack, 4, target=EVERYTHING, stack=False))
    with pytest.warns(RuntimeWarning, match="took its place"):
        batches = list(seekless.Loader(pack, 4, target=EVERYTHING, stack=False, on_damage="replace"))
    for _, targets in batches:
        assert_as_stored(targets)
    ids = np.concatenate([targets["id"] for _, targets in batches])
    assert len(ids) == len(SOURCES) and 4 not in ids


@pytest.mark.parametrize("stack", [True, False])
@pytest.mark.parametrize("target", [["mask", "boxes", "caption", "age"], "twin"], ids=str)
def test_targets_reach_the_device(target_pack, monkeypatch, stack, target):
    steps = [T.Views(CROP, T.CenterCrop(8)), T.ToTensor(), T.Normalize(0.5, 0.25)]
    options = {"target": target, "stack": stack, "channels_last": True}
    expected = list(torch_loaders.Loader(target_pack, 7, steps, **options))
    with fake_cuda.FakeCuda(monkeypatch) as cuda:
        batches = list(torch_loaders.Loader(target_pack, 7, steps, device="cuda", **options))
        cuda.trainer.synchronize()
        tensors = []
        upload.map_tensors(tensors.append, batches)
        assert all(cuda.is_on_device(tensor) for tensor in tensors if tensor.numel())
        assert all(is_pinned for dtype, is_pinned, _ in cuda.copies if dtype == torch.uint8)
        assert plain(batches) == plain(expected)
    upload._side_stream.cache_clear()


def with_labels(sample):
    return sample[1]["boxes"]["labels"], sample[1]["boxes"]["iscrowd"]


@pytest.mark.parametrize("stack", [True, False])
def test_workers_give_a_python_transform_the_image_and_its_fields(target_pack, stack):
    crop = v2.CenterCrop(30) if stack else v2.Resize(150)
    sanitize = v2.SanitizeBoundingBoxes(labels_getter="default" if stack else with_labels)
    steps = [crop, v2.RandomHorizontalFlip(1), sanitize, v2.ToImage()]
    options = {"target": EVERYTHING, "stack": stack, "shuffle": True, "with_ids": True, "indices": [0, 1, 3, 5]}
    in_python = list(torch_loaders.Loader(target_pack, 3, [*steps, lambda *pair: pair], workers=1, **options))
    native = list(torch_loaders.Loader(target_pack, 3, steps, **options))
    assert plain(in_python) == plain(native)


def test_workers_give_a_transform_only_the_image_where_no_target_moves(target_pack):
    steps = [v2.CenterCrop(8), lambda image: v2.functional.pil_to_tensor(image)]
    for images, captions, ids in torch_loaders.Loader(
        target_pack, 5, steps, target="caption", workers=1, with_ids=True
    ):
        assert images.shape[1:] == (3, 8, 8) and captions == [SOURCES[id].caption for id in ids]


@pytest.mark.parametrize(
    ("step", "words"),
    [
        (lambda image: image, r"must take \(image, target\) and return both"),
        (lambda image, target: image, "but one returned a"),
        (lambda *pair: v2.SanitizeBoundingBoxes()(*pair), "without their labels or crowd flags"),
    ],
)
def test_a_python_transform_cannot_leave_its_targets_behind(target_pack, step, words):
    with pytest.raises(seekless.UsageError, match=words):
        list(torch_loaders.Loader(target_pack, 4, [v2.ToImage(), step], target="boxes", stack=False, workers=1))


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"target": "masks"}, "no field 'masks'. Give target= one of these: .*mask, .*label, id, path"),
        ({"target": ["age", "age"]}, "names 'age' twice"),
        ({"target": []}, "target must be a field's name"),
        ({"target": {"age"}}, "target must be a field's name"),
        ({"stack": "no"}, "stack must be True or False"),
        ({"transform": None}, "different sizes.*stack=False"),
        ({"transform": [T.CenterCrop(8), T.RandomZoomOut()]}, "size at random.*stack=False"),
    ],
)
def test_wrong_arguments_are_refused(target_pack, options, words):
    with pytest.raises(seekless.UsageError, match=words):
        seekless.Loader(target_pack, 4, **{"transform": CROP, **options})
