"""Datasets of a script's own are read ahead, and each sample is still the one that they asked for."""

import contextlib
import os
import random
import threading
import time
import zlib

import numpy as np
import pytest
import torch
from drop_in import centre
from torch.utils import data

import seekless
from seekless._native import Seeking
from seekless._pipeline.order import probe
from seekless.torch import DataLoader, ImageFolder

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")


class Table(data.Dataset):
    """Some of the pack's files, in an order of its own. A sample says which file it asked for, and what it got."""

    def __init__(self, pack_path, rows=80):
        self.pack = seekless.Pack(pack_path)
        self.ids = random.Random(0).sample(range(101), rows)

    def __len__(self):
        return len(self.ids)

    def __getitem__(self, index):
        return self.load(self.ids[index])

    def load(self, id):
        return {"id": id, "checksum": zlib.crc32(self.pack.read(self.pack.paths[id]))}


def epoch_of(loader, pack_path):
    pack = seekless.Pack(pack_path)
    samples = [pair for batch in loader for pair in zip(batch["id"].tolist(), batch["checksum"].tolist(), strict=True)]
    assert all(checksum == zlib.crc32(pack[id].data) for id, checksum in samples)
    return sorted(id for id, _ in samples)


@pytest.fixture
def asked(monkeypatch):
    """How many indices each asking was for."""
    counts, ask = [], probe.ask
    monkeypatch.setattr(probe, "ask", lambda *arguments: counts.append(len(arguments[1])) or ask(*arguments))
    return counts


@pytest.mark.parametrize("workers", [0, 2])
def test_it_is_read_ahead_and_its_files_are_learned_once(pack_path, asked, workers):
    dataset = Table(pack_path)
    folds = [data.Subset(dataset, range(80)), data.Subset(dataset, range(20, 60))]
    for fold in folds * 2:
        loader = DataLoader(fold, 8, shuffle=True, num_workers=workers)
        assert epoch_of(loader, pack_path) == sorted(dataset.ids[index] for index in fold.indices)
        assert (loader.stats()["sequential"], loader.stats()["from_pack"]) == (True, len(fold))
    assert sorted(asked) == [16] * 4 + [80]


def test_every_way_to_an_image_is_read_ahead(pack_path, make_pack, image_folder):
    folder, other = ImageFolder(pack_path, centre()), seekless.Pack(make_pack(image_folder, "--seed", "3"))
    ways = [
        lambda id: folder[id][0],
        lambda id: centre()(folder.loader(folder.samples[id][0])),
        lambda id: centre()(other.open(id).convert("RGB")),
    ]

    class Mixed:
        def __len__(self):
            return 150

        def __getitem__(self, index):
            return ways[index % 3](index // 2), index

    loader = DataLoader(Mixed(), 16, shuffle=True)
    for images, indices in loader:
        assert torch.equal(images, torch.stack([folder[index // 2][0] for index in indices.tolist()]))
    assert loader.stats()["sequential"] and loader.stats()["bytes_read"] > 0


def test_a_dataset_that_changes_between_epochs_is_learned_again(pack_path):
    dataset = Table(pack_path, 40)
    loader = DataLoader(dataset, 8, shuffle=True)
    for ids in (range(40), range(100, 60, -1), range(7), [*range(6), 99]):
        dataset.ids = list(ids)
        assert epoch_of(loader, pack_path) == sorted(ids)
        assert loader.stats()["sequential"]


class AtRandom(Table):
    def __getitem__(self, index):
        return self.load(random.SystemRandom().randrange(101))


def test_a_dataset_that_chooses_at_random_gets_its_choice_and_is_named_once(pack_path, monkeypatch, recwarn):
    monkeypatch.setattr(seekless._native, "cost_of_seeking", lambda *_: Seeking.always)
    loader = DataLoader(AtRandom(pack_path), 8, shuffle=True)
    assert epoch_of(loader, pack_path) != epoch_of(loader, pack_path)
    assert not loader.stats()["sequential"]
    assert ["AtRandom opens another file each time" in str(warning.message) for warning in recwarn] == [True]


class Retrying(Table):
    def __getitem__(self, index):
        while True:
            with contextlib.suppress(BaseException):
                return self.load(self.ids[index])
            index = random.randrange(len(self))


def test_a_dataset_that_retries_after_any_exception_is_learned(pack_path):
    dataset = Retrying(pack_path)
    dataset.ids *= 12  # more than one child can ask
    loader = DataLoader(dataset, 64, shuffle=True)
    assert epoch_of(loader, pack_path) == sorted(dataset.ids)
    assert loader.stats()["sequential"]


def test_a_handler_of_all_exceptions_does_not_run_and_a_lock_around_it_is_released(pack_path, tmp_path):
    lock = threading.Lock()

    class Forgiving(Table):
        def __getitem__(self, index):
            with lock:
                try:
                    with contextlib.nullcontext():
                        return self.load(self.ids[index])
                except:  # noqa: E722
                    os.mkdir(tmp_path / "handled")

    dataset = Forgiving(pack_path)
    loader = DataLoader(dataset, 8, shuffle=True)
    assert epoch_of(loader, pack_path) == sorted(dataset.ids)
    assert loader.stats()["sequential"] and not (tmp_path / "handled").exists()


def test_a_dataset_that_retries_gets_past_a_damaged_sample(pack_copy):
    dataset, shard = Retrying(pack_copy), pack_copy / "shard-00000.bin"
    content = bytearray(shard.read_bytes())
    content[content.index(dataset.pack[dataset.ids[5]].data) + 700] ^= 1
    shard.write_bytes(content)
    ids = epoch_of(DataLoader(dataset, 8, shuffle=True), pack_copy)
    assert len(ids) == 80 and set(ids) == set(dataset.ids) - {dataset.ids[5]}


def test_asking_leaves_no_trace_and_ends(pack_path, monkeypatch, capfd):
    trainer = os.getpid()

    class Awkward(Table):
        calls = 0

        def __getitem__(self, index):
            self.calls += 1
            print("loading")
            while index == 33 and os.getpid() != trainer:
                time.sleep(1)
            return self.load(self.ids[index]) | {"draws": random.random() + np.random.rand() + torch.rand(()).item()}

    monkeypatch.setattr(probe, "PATIENCE_SECONDS", 2)
    dataset, draws = Awkward(pack_path), []
    for kind in (data.DataLoader, DataLoader):
        random.seed(0), np.random.seed(0), torch.manual_seed(0)
        draws.append([batch["draws"].tolist() for batch in kind(dataset, 16)])
    assert draws[0] == draws[1] and dataset.calls == capfd.readouterr().out.count("loading") == 160


def test_a_dataset_without_packed_files_is_asked_once_and_runs_as_in_torch(asked):
    class Squares:
        def __len__(self):
            return 20

        def __getitem__(self, index):
            return index * index

    dataset, epochs = Squares(), []
    for kind in (data.DataLoader, DataLoader):
        torch.manual_seed(0)
        loader = kind(dataset, 4, shuffle=True)
        epochs.append([batch.tolist() for _ in range(2) for batch in loader])
    assert epochs[0] == epochs[1] and asked == [16]
    with pytest.raises(seekless.UsageError, match="Squares opens no packed file"):
        loader.stats()


def test_many_subsets_of_one_folder_look_at_it_once(pack_path, monkeypatch):
    folder, calls, ids_of = ImageFolder(pack_path, centre()), [], ImageFolder._ids
    monkeypatch.setattr(ImageFolder, "_ids", lambda self: calls.append(1) or ids_of(self))
    loader = DataLoader(data.ConcatDataset([data.Subset(folder, [index]) for index in range(101)]), 101)
    assert next(iter(loader))[1].tolist() == folder.targets and len(calls) == 1


def test_asking_disturbs_neither_an_open_file_nor_a_cache_on_the_disk(pack_path, tmp_path):
    (tmp_path / "rows").write_bytes(b"".join(b"%999d\n" % id for id in range(80)))

    class Reading(Table):
        def __getitem__(self, index):
            rows.seek(1000 * index)
            return self.load(int(rows.readline()))

    class Caching(Table):
        def __getitem__(self, index):
            if not (copy := tmp_path / str(index)).exists():
                with copy.open("wb") as file:
                    file.write(self.pack.read(index))
            return {"id": index, "checksum": zlib.crc32(copy.read_bytes())}

    with (tmp_path / "rows").open("rb") as rows:
        for dataset in (Reading(pack_path), Caching(pack_path)):
            dataset[0]
            assert epoch_of(DataLoader(dataset, 8), pack_path) == list(range(80))


def test_a_stream_and_a_dataset_without_a_length_run_as_in_torch():
    class Stream(data.IterableDataset):
        def __iter__(self):
            return iter(range(7))

    class Endless:
        def __getitem__(self, index):
            return index

    assert [batch.tolist() for batch in DataLoader(Stream(), 4)] == [[0, 1, 2, 3], [4, 5, 6]]
    assert sorted(next(iter(DataLoader(Endless(), 4, sampler=data.RandomSampler(range(4))))).tolist()) == [0, 1, 2, 3]


def test_labels_stay_with_their_images_when_the_samples_are_edited_in_mid_epoch(pack_path):
    dataset = ImageFolder(pack_path, centre())
    labels, batches = list(dataset.targets), iter(DataLoader(dataset, 8))
    next(batches)
    dataset.samples = dataset.samples[::-1]
    assert [label for _, batch in batches for label in batch.tolist()] == labels[8:]


def test_a_dataset_that_opens_its_pack_in_the_worker_is_read_ahead(pack_path):
    def open_pack(_worker):
        data.get_worker_info().dataset.pack = seekless.Pack(pack_path)

    dataset = Table(pack_path)
    dataset.pack = None
    loader = DataLoader(dataset, 8, shuffle=True, num_workers=1, worker_init_fn=open_pack)
    assert epoch_of(loader, pack_path) == sorted(dataset.ids) and loader.stats()["sequential"]


def test_a_dataset_that_keeps_its_samples_can_still_be_resumed(pack_path):
    class Keeping(Table):
        def __getitem__(self, index):
            kept = vars(self).setdefault("kept", {})
            return kept[index] if index in kept else kept.setdefault(index, super().__getitem__(index))

    loader, resumed = (DataLoader(Keeping(pack_path), 8, shuffle=True) for _ in range(2))
    list(loader)
    batches = iter(loader)
    next(batches)
    resumed.load_state_dict(loader.state_dict())
    assert epoch_of(resumed, pack_path) == epoch_of(batches, pack_path)


def test_albumentations_may_be_seeded_alike_for_two_images(pack_path):
    albumentations = pytest.importorskip("albumentations")
    crop = albumentations.Compose([albumentations.RandomCrop(8, 8)])

    class Pairs(Table):
        def __getitem__(self, index):
            image = np.asarray(self.pack.open(index))
            return [crop.set_random_seed(index) or crop(image=image)["image"] for _ in range(2)]

    assert all(torch.equal(*pair) for pair in DataLoader(Pairs(pack_path, 8), 4, num_workers=1))
