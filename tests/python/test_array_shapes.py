"""Array fields whose shapes differ from sample to sample, as latents do."""

import json

import numpy as np
import pytest
import torch
from packing import npy, picture, write_folder
from spec_reader import read_pack, read_values

import seekless
import seekless.torch

# The first twenty agree, as they do when they come from a loader with buckets. The next are their transposes.
SHAPES = [(4, 3, 5)] * 20 + [(4, 5, 3)] * 6 + [(4, 4, 4)] * 5
BUCKETS = [(24, 40), (40, 24), (32, 32)]


def latent(id):
    return np.random.default_rng(id).normal(size=SHAPES[id]).astype(np.float16)


def image(id):
    return picture(str(id), (8 * SHAPES[id][2], 8 * SHAPES[id][1]))


def write(path, ids, field="array", **options):
    with seekless.Writer(path, fields={"latent": field}, **options) as writer:
        for id in ids:
            writer.add(image(id), path=f"{id:02}.jpg", latent=latent(id))
    return path


def check(pack, count=None):
    assert len(pack) == (count or len(SHAPES))
    assert pack.fields["latent"] == seekless.Field("array", [], "float16", (-1, -1, -1))
    for sample in pack:
        np.testing.assert_array_equal(sample.fields["latent"], latent(sample.id), strict=True)


@pytest.fixture(scope="module")
def latents(tmp_path_factory):
    return write(tmp_path_factory.mktemp("latents") / "pack", range(len(SHAPES)))


def test_a_writer_keeps_every_shape(latents, run, tmp_path):
    check(seekless.Pack(latents))
    manifest, records, _ = read_pack(latents)
    assert "array_shapes" in manifest["requires"]
    for record in records:
        np.testing.assert_array_equal(read_values(manifest, record)["latent"], latent(record.id), strict=True)
    run("verify-shards", "--deep", latents)
    assert "float16, any x any x any" in run("seekless", "info", latents).stdout
    run("seekless", "extract", latents, tmp_path / "out")
    np.testing.assert_array_equal(np.load(tmp_path / "out/fields/latent/22.jpg.npy"), latent(22), strict=True)


def test_arrays_of_one_shape_are_stored_as_before(tmp_path):
    path = write(tmp_path / "pack", range(20))
    assert seekless.Pack(path).fields["latent"].shape == (4, 3, 5)
    assert json.loads((path / "manifest.json").read_text())["requires"] == ["fields"]


@pytest.mark.parametrize("count", [26, 31])
def test_files_of_other_shapes_may_come_late(make_pack, tmp_path, run, count):
    files = {f"images/{id:02}.jpg": image(id) for id in range(count)}
    source = write_folder(tmp_path, files | {f"latents/{id:02}.npy": npy(latent(id)) for id in range(count)})
    pack = make_pack(source, "--images", "images/*.jpg", "--field", "latent:array=latents/*.npy")
    check(seekless.Pack(pack), count)
    run("verify-shards", pack, "--source", source)


def test_packs_of_different_shapes_join_and_merge(tmp_path, run):
    packs = [write(tmp_path / "first", range(20)), write(tmp_path / "second", range(20, 31))]
    check(seekless.Pack(packs))
    for _, targets in seekless.Loader(packs, 1, decode=False, target=["id", "latent"]):
        np.testing.assert_array_equal(targets["latent"][0], latent(targets["id"][0]), strict=True)
    run("pack-imagenet", *packs, tmp_path / "merged", "--quiet")
    check(seekless.Pack(tmp_path / "merged"))


def test_an_append_needs_a_field_of_any_shape(tmp_path):
    fixed = write(tmp_path / "fixed", range(20))
    with pytest.raises(seekless.Error, match="an append cannot change that"):
        write(fixed, [*range(20), 20], append=True)
    assert len(seekless.Pack(fixed)) == 20
    free = write(tmp_path / "free", range(20), seekless.Field("array", shape=(4, -1, -1)))
    check(seekless.Pack(write(free, range(18, 31), append=True)))


def test_the_type_the_axes_and_a_declared_length_must_agree(tmp_path):
    fields = {"free": "array", "four": seekless.Field("array", shape=(4, -1))}
    with seekless.Writer(tmp_path / "pack", fields=fields) as writer:
        writer.add(image(0), free=np.zeros((2, 2)), four=np.zeros((4, 1)))
        for free, four in [((2, 2, 1), (4, 1)), ((2, 2), (3, 1))]:
            with pytest.raises(seekless.UsageError, match=r"number of axes|not \(4, -1\)"):
                writer.add(image(1), free=np.zeros(free), four=np.zeros(four))
        writer.add(image(2), free=np.zeros((0, 3)), four=np.zeros((4, 0)))
    assert [value.shape for value in seekless.Pack(tmp_path / "pack")[1].fields.values()] == [(0, 3), (4, 0)]


def one_pixel(image):
    return torch.zeros(3, 1, 1)


@pytest.mark.parametrize("buckets", [None, BUCKETS])
@pytest.mark.parametrize("kind", ["numpy", "torch", "workers"])
def test_a_batch_is_stacked_where_its_shapes_agree(latents, buckets, kind):
    options = {"transform": one_pixel, "workers": 1} if kind == "workers" else {"decode": False}
    loader = (seekless.Loader if kind == "numpy" else seekless.torch.Loader)(
        latents, 3, shuffle=True, seed=0, buckets=buckets, target=["id", "latent"], **options
    )
    are_lists = set()
    for _, targets in loader:
        ids = targets["id"].tolist()
        are_lists.add(is_list := isinstance(targets["latent"], list))
        assert is_list == (len({SHAPES[id] for id in ids}) > 1)
        for id, values in zip(ids, targets["latent"], strict=True):
            assert isinstance(values, np.ndarray if kind == "numpy" else torch.Tensor)
            np.testing.assert_array_equal(np.asarray(values), latent(id), strict=True)
    assert are_lists == ({False} if buckets else {False, True})


def test_a_dataloader_gives_each_sample_its_own(latents):
    dataset = seekless.torch.ImageFolder(latents, seekless.transforms.ToTensor(), target=["id", "latent"])
    samples = [sample for batch in seekless.torch.DataLoader(dataset, 4, collate_fn=list) for sample in batch]
    for id, (_, targets) in zip(range(len(SHAPES)), samples, strict=True):
        np.testing.assert_array_equal(targets["latent"].numpy(), latent(id), strict=True)
