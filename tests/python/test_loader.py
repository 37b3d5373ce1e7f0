"""seekless.Loader in one process: batches, epochs, subsets, weights, damage and wrong arguments."""

import collections
import json
import pickle

import numpy as np
import pytest

import seekless
from seekless import transforms as T

CROP = [T.RandomResizedCrop(24), T.RandomHorizontalFlip()]


def ids_of(loader):
    return [id for *_, ids in loader for id in ids.tolist()]


def make(pack, batch_size=16, **options):
    return seekless.Loader(pack, batch_size, **{"transform": CROP, "shuffle": True, "with_ids": True, **options})


def test_batches_have_the_right_shapes_types_and_labels(pack_path):
    loader = make(pack_path)
    order = loader.order()
    batches = list(loader)
    assert [len(ids) for *_, ids in batches] == [16] * 6 + [5] and len(loader) == 7
    np.testing.assert_array_equal(np.concatenate([ids for *_, ids in batches]), order)
    for images, labels, ids in batches:
        assert (images.shape, images.dtype, labels.dtype) == ((len(ids), 3, 24, 24), np.uint8, np.int64)
        assert images.flags.writeable and images.flags.c_contiguous and not images.flags.owndata
        np.testing.assert_array_equal(labels, loader.pack.labels[ids])
    assert len(next(iter(make(pack_path, with_ids=False)))) == 2
    assert len(make(pack_path, drop_last=True)) == 6


def test_a_list_of_batches_is_right_without_copying(pack_path):
    copied = [images.copy() for images, *_ in make(pack_path, 4, threads=1)]
    held = [images for images, *_ in make(pack_path, 4, threads=8)]
    np.testing.assert_array_equal(np.concatenate(held), np.concatenate(copied))


def test_layouts_and_types_hold_the_same_values(pack_path):
    plain = next(iter(make(pack_path)))[0]
    np.testing.assert_array_equal(next(iter(make(pack_path, channels_last=True)))[0], plain.transpose(0, 2, 3, 1))
    halves = next(iter(make(pack_path, transform=[*CROP, T.ToTensor()], dtype=np.float16)))[0]
    np.testing.assert_array_equal(halves, (plain / np.float32(255)).astype(np.float16), strict=True)


def test_each_copy_of_an_image_gets_its_own_draw(make_image_folder, make_pack):
    folder = make_image_folder(samples=1, classes=1, sides=(100, 100))
    for copy in range(20):
        (folder / f"class0/copy{copy}.jpg").write_bytes((folder / "class0/00000.jpg").read_bytes())
    loader = make(make_pack(folder), 21, shuffle=False)
    assert len({image.tobytes() for _ in range(2) for images, *_ in loader for image in images}) == 42


def test_an_iterator_that_yielded_moves_the_epoch_on(pack_path):
    orders = []
    loader = make(pack_path)
    for epoch in range(4):
        loader.set_epoch(epoch)
        orders.append(loader.order().tolist())
    assert len({tuple(order) for order in orders}) == 4

    loader = make(pack_path)
    iter(loader)
    assert ids_of(loader) == orders[0]
    stale = iter(loader)
    assert next(stale)[2].tolist() == orders[1][:16] and (loader.epoch, loader.step) == (1, 1)
    assert ids_of(loader) == orders[2]
    with pytest.raises(seekless.UsageError, match="newer iterator"):
        next(stale)
    loader.set_epoch(2)
    assert ids_of(loader) == orders[2]
    late = iter(loader)
    loader.set_epoch(0)
    assert ids_of(late) == orders[0]


def test_the_transform_can_change_between_epochs(pack_path):
    loader = make(pack_path)
    ids_of(loader)
    assert loader.transform is CROP
    loader.set_transform(T.RandomResizedCrop(40))
    assert loader.transform == T.RandomResizedCrop(40)
    assert {images.shape[2:] for images, *_ in pickle.loads(pickle.dumps(loader))} == {(40, 40)}
    assert {images.shape[2:] for images, *_ in loader} == {(40, 40)} and loader.epoch == 1


@pytest.mark.parametrize(
    ("name", "advice"),
    [("transform", "set_transform"), ("epoch", "set_epoch"), ("shuffle", "shuffle="), ("batch_size", "new loader")],
)
def test_assigning_to_an_option_is_refused(pack_path, name, advice):
    with pytest.raises(seekless.UsageError, match=f"Loader.{name} .*{advice}"):
        setattr(make(pack_path), name, 1)


def test_repr_shows_the_pack_and_the_arguments_that_were_set(pack_path):
    start = f"<seekless.Loader {str(pack_path)!r}: batch_size="
    assert repr(seekless.Loader(pack_path, decode=False)) == f"{start}1, decode=False>"
    loader = make(pack_path, transform=T.CenterCrop(8), indices=range(50), weights="balanced", rank=0, world_size=2)
    assert repr(loader) == (
        f"{start}16, shuffle=True, rank=0, world_size=2, indices=<50 values>, weights='balanced', with_ids=True, "
        "transform=CenterCrop(size=8)>"
    )


def test_subsets_keep_the_stored_order_and_classes_are_relabelled(pack_path):
    stored = ids_of(make(pack_path, shuffle=False))
    chosen = range(3, 101, 4)
    assert ids_of(make(pack_path, shuffle=False, indices=chosen)) == [id for id in stored if id in chosen]

    loader = make(pack_path, 200, classes=["class3", "class1"], indices=chosen)
    (_, labels, ids), *rest = loader
    pack = loader.pack
    assert not rest and loader.classes == ["class3", "class1"]
    assert sorted(ids) == [id for id in chosen if pack.labels[id] in (1, 3)]
    assert [loader.classes[label] for label in labels] == [pack.classes[label] for label in pack.labels[ids]]


def test_weights_balance_a_long_tail_with_a_new_draw_for_each_copy(pack_path):
    labels = seekless.Pack(pack_path).labels
    tail = np.concatenate([np.flatnonzero(labels == label)[:count] for label, count in enumerate((21, 20, 5, 3, 1))])
    loader = make(pack_path, 50, indices=tail, weights="balanced")
    batches = [batch for _ in range(20) for batch in loader]
    assert len(batches) == 20
    np.testing.assert_allclose(np.bincount(np.concatenate([batch[1] for batch in batches])) / 20, 10, atol=1.5)
    assert len({image.tobytes() for image in batches[0][0]}) == 50

    weights = np.zeros(101)
    weights[[4, 9]] = 1, 100
    assert collections.Counter(ids_of(make(pack_path, weights=weights))) == {4: 1, 9: 100}


def test_repeats_keep_the_length_and_augment_each_copy(pack_path):
    loader = make(pack_path, 8, repeats=3)
    batches = list(loader)
    assert len(batches) == len(loader) == 13
    assert sorted(collections.Counter(id for *_, ids in batches for id in ids).values()) == [2] + [3] * 33
    assert all(len(set(ids)) == len(ids) for *_, ids in batches)
    assert len({image.tobytes() for images, *_ in batches for image in images}) == 101


def test_the_first_batch_of_a_sorted_dataset_is_as_mixed_as_any(make_image_folder, make_pack):
    pack = seekless.Pack(make_pack(make_image_folder(samples=2000, classes=100, sides=(8, 8))))
    random = np.random.default_rng(0)
    expected = np.mean([len(set(random.permutation(pack.labels)[:100])) for _ in range(1000)])
    varieties = []
    for seed in range(200):
        order = seekless.Loader(pack, 100, shuffle=True, seed=seed, window_bytes=100_000).order()
        varieties.append([len(set(batch)) for batch in pack.labels[order].reshape(-1, 100)])
    np.testing.assert_allclose(np.mean(varieties, axis=0), expected, rtol=0.02)


def test_shuffling_a_pack_that_kept_its_order_warns(make_pack, image_folder):
    path = make_pack(image_folder, "--keep-order")
    assert ids_of(make(path, shuffle=False)) == list(range(101))
    with pytest.warns(RuntimeWarning, match="--keep-order"):
        make(path)


def test_damage_raises_or_is_replaced(pack_copy):
    sample = seekless.Pack(pack_copy)[33]
    shard = pack_copy / "shard-00000.bin"
    shard.write_bytes(shard.read_bytes().replace(sample.data, sample.data[:-1] + b"\0"))
    batches = iter(make(pack_copy))
    with pytest.raises(seekless.CorruptDataError) as caught:
        list(batches)
    for _ in range(2):
        with pytest.raises(seekless.UsageError, match=r'CorruptDataError.*new iterator.*on_damage="replace"'):
            next(batches)
    error = pickle.loads(pickle.dumps(caught.value))
    assert (error.shard, error.sample, error.path) == (shard.name, 33, sample.path)

    loader = make(pack_copy, on_damage="replace")
    with pytest.warns(RuntimeWarning, match=sample.path) as warned:
        ids = ids_of(loader)
    assert warned[0].filename == __file__
    assert len(ids) == 101 and set(ids) == set(range(101)) - {33}
    assert loader.stats()["replaced"] == 1


def test_stats_count_the_epoch(pack_path):
    loader = make(pack_path, threads=3)
    assert loader.stats()["verdict"] == "unknown"
    list(loader)
    stats = json.loads(json.dumps(loader.stats()))
    assert set(stats) == set(seekless.Stats.__annotations__)
    assert (stats["images"], stats["threads"]) == (101, 3)
    assert stats["bytes_read"] >= sum(len(sample.data) for sample in loader.pack)
    assert stats["images_per_second"] == pytest.approx(101 / stats["seconds"])
    assert stats["verdict"].endswith("-bound")


def test_bench_gives_a_verdict_and_an_epoch_time(run, pack_path):
    result = json.loads(run("seekless", "bench", pack_path, "--seconds", "0.05", "--json").stdout)
    slowest = min(result["disk_images_per_second"], result["decode_images_per_second"])
    assert result["epoch_seconds"] == pytest.approx(101 / slowest)
    assert "-bound" in run("seekless", "bench", pack_path, "--seconds", "0.05").stdout
    assert "--seconds" in run("seekless", "bench", pack_path, "--seconds", "0", status=2).stderr


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"batch_size": 0}, "batch_size is 0"),
        ({"batch_size": 2.5}, "batch_size must be a whole number"),
        ({"threads": 0}, "threads is 0"),
        ({"window_bytes": "1GiB"}, "window_bytes must be a whole number"),
        ({"cache_bytes": -1}, "cache_bytes is -1"),
        ({"shuffle": "no"}, "shuffle must be True or False"),
        ({"on_damage": "skip"}, "on_damage must be one of"),
        ({"rank": 1}, "both rank and world_size"),
        ({"rank": 2, "world_size": 2}, "rank is 2"),
        ({"rank": 0, "world_size": 2, "distributed": False}, "contradicts"),
        ({"rank": 0, "world_size": 2, "batch_size": 1}, "same number of batches"),
        ({"rank": 0, "world_size": 8, "indices": [1, 2]}, "same number of batches"),
        ({"indices": [1, 1]}, "id 1 twice"),
        ({"indices": [101]}, "no sample 101"),
        ({"indices": []}, "select no sample"),
        ({"indices": [True, False]}, "for a mask"),
        ({"classes": ["cat"]}, 'no class "cat"'),
        ({"classes": {"class0", "class1"}}, "a set has none"),
        ({"classes": "class0"}, "sequence of class names"),
        ({"weights": [1, 2]}, "weights has 2 values"),
        ({"weights": [float("nan")] * 101}, "finite"),
        ({"weights": [0] * 101}, "is zero"),
        ({"weights": "even"}, "balanced"),
        ({"repeats": 2, "shuffle": False}, "need shuffle"),
        ({"decode": False}, "takes no transform"),
        ({"transform": None}, "different sizes"),
        ({"dtype": "float64"}, "dtype must be one of"),
        ({"transform": [*CROP, T.ToTensor()], "dtype": "bfloat16"}, "no bfloat16"),
    ],
)
def test_wrong_arguments_are_refused_when_the_loader_is_built(pack_path, options, message):
    with pytest.raises(seekless.UsageError, match=message):
        make(pack_path, **options)


def test_a_subclass_may_use_an_arguments_name(pack_path):
    class Mine(seekless.Loader):
        def __init__(self):
            super().__init__(pack_path, decode=False)
            self.seed, self.transform = 5, abs

    assert (Mine().seed, Mine().transform) == (5, abs)
