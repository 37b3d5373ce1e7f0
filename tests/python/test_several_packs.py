"""Several packs in one loader, against the same packs read one by one."""

import json
import pickle
import shutil

import numpy as np
import pytest
import torch
from drop_in import augment, centre, plain
from packing import write_folder
from PIL import Image
from torchvision.datasets import ImageFolder as TheirFolder

import seekless
import seekless.torch
from seekless import transforms as T


def noise(seed, size=(24, 20)):
    return Image.fromarray(np.random.default_rng(seed).integers(0, 256, (*size, 3), dtype=np.uint8))


@pytest.fixture(scope="module")
def two(tmp_path_factory, make_pack):
    """300 cats and dogs, the last of them bad, and 60 ants and dogs. Their first files hold the same picture."""
    root = tmp_path_factory.mktemp("two")
    for name, classes, count in [("a", ["cat", "dog"], 300), ("b", ["ant", "dog"], 60)]:
        for number in range(count):
            file = root / name / classes[2 * number // count] / f"{name}{number:03}.png"
            file.parent.mkdir(parents=True, exist_ok=True)
            noise(number and number + count).save(file)
    (root / "a/dog/a299.png").write_bytes(b"no image")
    packs = [make_pack(root / "a", "--shard-size", "100KiB", status=3), make_pack(root / "b")]
    (root / "a/dog/a299.png").unlink()
    return packs, [root / "a", root / "b"]


def ids_of(loader):
    return np.concatenate([batch[2] for batch in loader]).tolist()


def test_ids_follow_and_classes_merge_by_name(two):
    a, b = map(seekless.Pack, two[0])
    both = seekless.Pack([two[0][0], b])
    assert both.classes == ["cat", "dog", "ant"]
    assert (both.first_ids, [part.path for part in both.parts]) == ([0, 300], [a.path, b.path])
    assert both.ids.tolist() == [*range(299), *range(300, 360)]
    assert both.paths == a.paths + b.paths
    assert [both.classes[label] for label in both.labels] == [path.split("/")[0] for path in both.paths]
    assert (both[305].id, both[305].label, both[305].data) == (305, 2, b[5].data)
    assert np.array_equal(both.decode(359), b.decode(59))
    assert both.ids_of(["b007", "a007"]).tolist() == [307, 7]
    with pytest.raises(seekless.UsageError, match=r"a299\.png was left out"):
        both[299]
    assert len({pack.fingerprint for pack in (a, b, both, seekless.Pack([b, a]))}) == 4
    assert seekless.Pack([a]).fingerprint == a.fingerprint
    assert seekless.Pack([both, a]).first_ids == [0, 300, 360]
    assert pickle.loads(pickle.dumps(both)).fingerprint == both.fingerprint
    with pytest.raises(seekless.UsageError, match="list of packs is empty"):
        seekless.Loader([])


@pytest.mark.parametrize("ranks", [1, 3])
def test_epochs_are_exact_and_each_part_of_them_has_both_packs(two, ranks):
    both = seekless.Pack(two[0])
    delivered = []
    for rank in range(ranks):
        options = {"rank": rank, "world_size": ranks, "window_bytes": 50_000, "decode": False}
        loader = seekless.Loader(two[0], 7, shuffle=True, with_ids=True, **options)
        order = loader.order()
        for files, labels, ids in loader:
            assert [(both[id].data, both[id].label) for id in ids] == list(zip(files, labels, strict=True))
            delivered += ids.tolist()
        for part in np.array_split(order, 3 // ranks):
            assert 10 <= np.sum(part >= 300) <= 30
    assert sorted(delivered) == both.ids.tolist()


def test_resume_and_pickle(two):
    def make(packs=two[0]):
        return seekless.Loader(packs, 16, augment(), shuffle=True, with_ids=True, seed=3)

    whole, first = list(make()), make()
    for _ in zip(range(5), first, strict=False):
        pass
    resumed = make()
    resumed.load_state_dict(first.state_dict())
    assert plain(list(pickle.loads(pickle.dumps(resumed)))) == plain(whole[5:])
    with pytest.raises(seekless.UsageError, match="another pack"):
        make(two[0][::-1]).load_state_dict(first.state_dict())


def test_weights_indices_and_classes_span_the_packs(two):
    both = seekless.Pack(two[0])
    options = {"shuffle": True, "with_ids": True, "decode": False}
    ids = np.array(ids_of(seekless.Loader(both, 8, weights=np.where(both.ids < 300, 1 / 299, 1 / 60), **options)))
    assert len(ids) == 359
    assert abs(np.sum(ids >= 300) - 180) <= 20
    assert sorted(ids_of(seekless.Loader(both, 8, indices=[3, 303], **options))) == [3, 303]
    assert sorted(ids_of(seekless.Loader(both, 8, classes=["dog"], **options))) == [*range(150, 299), *range(330, 360)]


def test_equal_ids_are_augmented_independently(two):
    loader = seekless.torch.Loader(two[0], 2, T.RandomResizedCrop(16), indices=[0, 300])
    assert np.array_equal(loader.pack.decode(0), loader.pack.decode(300))
    [(images, _)] = loader
    assert not torch.equal(*images)
    assert [path for path, _ in loader.dataset.samples] == ["cat/a000.png", "ant/b000.png"]


def test_damage_names_the_pack_that_has_it(two, tmp_path):
    hurt = shutil.copytree(two[0][1], tmp_path / "hurt")
    shard = hurt / "shard-00000.bin"
    data = bytearray(shard.read_bytes())
    data[len(data) // 2] ^= 1
    shard.write_bytes(data)
    with pytest.raises(seekless.CorruptDataError, match=r"hurt/shard-00000\.bin: sample \d\d? \(.../b0"):
        list(seekless.Loader([two[0][0], hurt], 8, decode=False))


def test_fields_are_those_that_all_have_alike(tmp_path, make_pack):
    def pack(name, row, *fields):
        source = write_folder(tmp_path / name, {"1.txt": name.encode()})
        noise(1).save(source / "1.png")
        (tmp_path / "table.jsonl").write_text(json.dumps({"name": "1.png", **row}))
        table = ["--labels", tmp_path / "table.jsonl", "--image-column", "name"]
        return make_pack(source, *table, *(f"--field={field}" for field in fields))

    a = pack("a", {"t": ["x", "z"], "n": 1, "v": 2}, "v:int", "t:tags", "n:int", "note:text=*.txt", "own:text=n")
    b = pack("b", {"t": ["y", "z"], "n": 5, "v": 2}, "note:text=*.txt", "n:int", "t:tags", "v:float")
    both = seekless.Pack([a, b])
    assert list(both.fields) == ["t", "n", "note"]
    assert both.fields["t"].names == ["x", "z", "y"]
    [(_, targets)] = seekless.Loader(both, 2, target=["t", "n", "note"])
    assert targets["t"].tolist() == both.column("t").tolist() == [[1, 1, 0], [0, 1, 1]]
    assert (targets["n"].tolist(), targets["note"]) == ([1, 5], ["a", "b"])
    assert (both[1].fields["t"].tolist(), both[1].fields["n"], both[1].fields["note"]) == ([0, 1, 1], 5, "b")
    with pytest.raises(seekless.UsageError, match="kind float, not int"):
        seekless.Loader(both, target="v")
    with pytest.raises(seekless.UsageError, match=f'{b} has no field "own"'):
        seekless.Loader(both, target="own")


@pytest.mark.parametrize(("steps", "workers"), [((), 0), ((lambda image: image,), 0), ((lambda image: image,), 1)])
def test_concat_dataset_is_read_on_the_plan(two, steps, workers):
    transform = centre(8, *steps)
    theirs = TheirFolder(two[1][0], transform) + TheirFolder(two[1][1], transform)
    ours = seekless.torch.ImageFolder(two[0][0], transform) + seekless.torch.ImageFolder(two[0][1], transform)
    loader = seekless.torch.DataLoader(ours, 50, num_workers=workers)
    assert plain(list(loader)) == plain(list(torch.utils.data.DataLoader(theirs, 50)))
    loader = seekless.torch.DataLoader(ours, 50, shuffle=True, num_workers=workers)
    samples = [(image, int(label)) for batch in loader for image, label in zip(*batch, strict=True)]
    assert sorted(map(plain, samples)) == sorted(map(plain, theirs))
    assert loader.stats()["images"] == 359
    assert loader.stats()["sequential"]

    transform = augment(16, *steps)
    twins = [torch.utils.data.Subset(seekless.torch.ImageFolder(pack, transform), [0]) for pack in two[0]]
    [(images, _)] = seekless.torch.DataLoader(twins[0] + twins[1], 2, num_workers=workers)
    assert not torch.equal(*images)


def test_classes_of_one_name_keep_their_labels(tmp_path):
    classes = ["crane", "ant", "crane", "dog"]
    for name in "ab":
        seekless.convert([(noise(label), label) for label in range(4)], tmp_path / name, classes=classes)
    both = seekless.Pack([tmp_path / "a", tmp_path / "b"])
    assert both.classes == classes and both.labels.tolist() == [0, 1, 2, 3] * 2
    assert seekless.torch.ImageFolder(tmp_path / "a").targets == [0, 1, 2, 3]
    assert seekless.Loader(tmp_path / "a", batch_size=1, classes=["dog", "ant"]).classes == ["dog", "ant"]
    with pytest.raises(seekless.UsageError, match='several classes called "crane"'):
        seekless.Loader(tmp_path / "a", batch_size=1, classes=["dog", "crane"])

    seekless.convert([(noise(0), "bee"), (noise(1), "crane")], tmp_path / "c")
    for names in ("ac", "ca"):
        with pytest.raises(seekless.UsageError, match=f'"crane" of .*{names[1]} cannot be matched'):
            seekless.Pack([tmp_path / name for name in names])
    with pytest.raises(seekless.UsageError, match="several classes are called 'crane'"):
        seekless.convert([(noise(0), "crane")], tmp_path / "d", classes=classes)


def test_tags_of_one_name_keep_their_places(tmp_path):
    for name, tags in [("a", ["crane", "crane"]), ("b", ["dog", "ant"])]:
        seekless.convert([(noise(0), np.array([0, 1]))], tmp_path / name, fields={"t": seekless.Field("tags", tags)})
    assert seekless.Pack([tmp_path / "a", tmp_path / "b"]).column("t").tolist() == [[0, 1, 0, 0], [0, 0, 0, 1]]
