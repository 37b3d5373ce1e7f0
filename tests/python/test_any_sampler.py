"""Samplers of a script's own, and loaders that a framework has rebuilt, are read in long runs and stay exact."""

import collections
import copy
import itertools
import json
import pickle
import random

import numpy as np
import pytest
import torch
from drop_in import augment, indices_of, numbered, plain
from torch.utils import data

import seekless
from seekless._native import Seeking
from seekless.torch import DataLoader

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")
WINDOW = 40_000  # about ten of the samples


class Repeating(data.Sampler):
    """Each sample three times, dealt out to the ranks and cut to one epoch's length. It counts its own epochs."""

    def __init__(self, dataset, num_replicas=1, rank=0):
        self.count, self.num_replicas, self.rank, self.iterations = len(dataset), num_replicas, rank, 0

    def __len__(self):
        return self.count // self.num_replicas

    def __iter__(self):
        self.iterations += 1
        self.permutation = torch.randperm(self.count, generator=torch.Generator().manual_seed(self.iterations))
        repeated = [index for index in self.permutation.tolist() for _ in range(3)]
        return iter(repeated[self.rank :: self.num_replicas][: len(self)])


class Grouping(data.Sampler):
    """Batches of even or of odd indices, as those that group by aspect ratio."""

    def __init__(self, dataset):
        self.count = len(dataset)

    def __iter__(self):
        groups = collections.defaultdict(list)
        for index in torch.randperm(self.count).tolist():
            groups[index % 2].append(index)
            if len(groups[index % 2]) == 4:
                yield groups.pop(index % 2)


def timms(dataset, ranks=1, rank=0):
    return pytest.importorskip("timm.data.distributed_sampler").RepeatAugSampler(dataset, ranks, rank, selected_round=0)


SAMPLERS = {
    "shuffle": lambda dataset: {"shuffle": True, "batch_size": 8},
    "drop_last": lambda dataset: {"shuffle": True, "batch_size": 8, "drop_last": True},
    "distributed": lambda dataset: {"sampler": data.DistributedSampler(dataset, 2, 1), "batch_size": 8},
    "subset": lambda dataset: {"sampler": data.SubsetRandomSampler(range(0, 101, 2)), "batch_size": 8},
    "weighted": lambda dataset: {"sampler": data.WeightedRandomSampler(range(101), 70), "batch_size": 8},
    "timm": lambda dataset: {"sampler": timms(dataset, 2, 1), "batch_size": 8},
    "grouping": lambda dataset: {"batch_sampler": Grouping(dataset)},
    "subclass": lambda dataset: {"sampler": type("Own", (data.RandomSampler,), {})(dataset), "batch_size": 8},
}


def distance_of_neighbours(pack_path, permutation):
    """How far apart two samples typically come that are next to each other in the pack. Of 400 at random, 117."""
    stored = seekless.Loader(pack_path, decode=False, order="stored").order()
    return np.median(np.abs(np.diff(np.argsort(np.asarray(permutation))[stored])))


@pytest.mark.parametrize("name", SAMPLERS)
def test_the_samplers_list_what_is_delivered_and_it_is_read_in_runs(pack_path, name):
    dataset = numbered(pack_path)
    loader = DataLoader(dataset, window_bytes=WINDOW, **SAMPLERS[name](dataset))
    torch.manual_seed(3)
    batches = [labels.tolist() for _, labels in loader]
    assert (loader.stats()["reading"], loader.stats()["made_in"]) == ("runs", "decode pool")
    torch.manual_seed(3)
    assert list(loader.batch_sampler) == batches
    if name != "grouping":
        torch.manual_seed(3)
        assert list(loader.sampler)[: sum(map(len, batches))] == list(itertools.chain(*batches))


@pytest.mark.parametrize("ranks", [1, 2, 8, 16])  # more than 8 are taken to be on several machines
def test_a_samplers_own_logic_is_untouched(pack_path, ranks):
    dataset = numbered(pack_path)
    samplers = [Repeating(dataset, ranks, rank) for rank in range(ranks)]
    loaders = [DataLoader(dataset, 4, sampler=sampler, window_bytes=1) for sampler in samplers]
    for epoch in (1, 2):
        shares = list(map(indices_of, loaders))
        permutation = samplers[0].permutation.tolist()
        assert sorted(permutation) == list(range(101))
        assert shares == [np.repeat(permutation, 3)[rank::ranks][: 101 // ranks].tolist() for rank in range(ranks)]
        assert {sampler.iterations for sampler in samplers} == {epoch}


def test_the_permutation_follows_the_pack_and_other_calls_are_left_alone(real_pack_path):
    class Drawing(Repeating):
        def __iter__(self):
            self.other = torch.randperm(399, generator=torch.Generator().manual_seed(1))
            return super().__iter__()

    dataset = numbered(real_pack_path)
    sampler = Drawing(dataset)
    batches = iter(DataLoader(dataset, 4, sampler=sampler, window_bytes=4 << 20))
    next(batches)
    true = [torch.randperm(count, generator=torch.Generator().manual_seed(1)) for count in (399, 400)]
    assert torch.equal(sampler.other, true[0])
    assert (
        distance_of_neighbours(real_pack_path, sampler.permutation)
        < 40
        < distance_of_neighbours(real_pack_path, true[1])
    )
    split = data.random_split(dataset, [400], torch.Generator().manual_seed(1))
    assert split[0].indices == true[1].tolist()


def test_a_sampler_keeps_its_identity_and_its_copies_are_plain(pack_path):
    dataset = numbered(pack_path)
    sampler = data.DistributedSampler(range(101), 2, 0)
    original = list(sampler)
    loader = DataLoader(dataset, 4, sampler=sampler)
    assert loader.sampler is sampler and type(sampler).__name__ == "DistributedSampler"
    assert b"seekless" not in pickle.dumps(sampler)
    assert list(copy.deepcopy(sampler)) == original != list(sampler) == indices_of(loader)
    assert list(pickle.loads(pickle.dumps(loader)).sampler) == list(sampler)


def test_loaders_with_equally_seeded_samplers_stay_in_step(pack_path, make_pack, image_folder):
    datasets = numbered(pack_path), numbered(make_pack(image_folder, "--seed", "5"))
    for make in (lambda dataset: data.DistributedSampler(dataset, 2, 0), Repeating):
        pairs = list(zip(*(DataLoader(dataset, 8, sampler=make(dataset)) for dataset in datasets), strict=True))
        assert len(pairs) > 5 and all(plain(one) == plain(other) for one, other in pairs)


def test_ranks_with_one_torch_seed_augment_their_copies_differently(pack_path):
    dataset, images = numbered(pack_path, augment(16)), []
    for rank in range(3):
        torch.manual_seed(0)
        images += [
            plain(image) for batch, _ in DataLoader(dataset, 8, sampler=Repeating(dataset, 3, rank)) for image in batch
        ]
    assert len(set(images)) > 0.95 * len(images)


@pytest.mark.parametrize("name", ["timm", "grouping", "subclass"])
def test_a_state_gives_the_rest_of_the_epoch(pack_path, name):
    def make():
        dataset = numbered(pack_path, augment())
        return DataLoader(dataset, **SAMPLERS[name](dataset))

    loader, resumed = make(), make()
    if name == "timm":
        loader.sampler.set_epoch(4)
    batches = iter(loader)
    next(batches)
    resumed.load_state_dict(json.loads(json.dumps(loader.state_dict())))
    assert plain(list(resumed)) == plain(list(batches)) != plain([])


def test_one_ranks_state_restores_the_others(pack_path):
    dataset = numbered(pack_path)
    first, second, resumed = (DataLoader(dataset, 8, sampler=timms(dataset, 2, rank)) for rank in (0, 1, 1))
    next(iter(first))
    resumed.load_state_dict(first.state_dict())
    assert indices_of(resumed) == indices_of(second)[8:]


@pytest.mark.parametrize("ranks", [1, 2])
@pytest.mark.parametrize("name", ["shuffle", "distributed"])
def test_accelerate_rebuilds_a_loader_that_reads_in_runs_and_skips_the_right_batches(pack_path, name, ranks):
    rebuilding = pytest.importorskip("accelerate.data_loader")
    dataset, seen = numbered(pack_path), []

    def prepared(rank):
        loader = DataLoader(dataset, **SAMPLERS[name](dataset))
        options = {"num_processes": ranks, "process_index": rank, "use_seedable_sampler": True, "data_seed": 1}
        return rebuilding.prepare_data_loader(loader, **options)

    for rank in range(ranks):
        whole = indices_of(loader := prepared(rank))
        assert (loader.stats()["reading"], loader.stats()["made_in"]) == ("runs", "decode pool")
        assert indices_of(rebuilding.skip_first_batches(prepared(rank), 2)) == whole[16:]
        seen += whole
    assert len(set(seen)) == (101 if name == "shuffle" else 51)
    assert not hasattr(other := data.DataLoader(dataset, 8), "stats") and "seekless" not in type(iter(other)).__module__


def test_skipping_batches_of_our_loader_loses_no_sample(pack_path):
    accelerate = pytest.importorskip("accelerate")
    dataset = numbered(pack_path)
    used, resumed = (DataLoader(dataset, 4, sampler=data.DistributedSampler(dataset, 1, 0)) for _ in range(2))
    seen = indices_of(itertools.islice(used, 8)) + indices_of(accelerate.skip_first_batches(resumed, 8))
    assert sorted(seen) == list(range(101))


class Shuffling(data.SequentialSampler):
    def __iter__(self):
        yield from random.Random(0).sample(range(101), 101)


@pytest.mark.parametrize("cost", [Seeking.until_cached, Seeking.always])
def test_a_sampler_that_draws_in_another_way_stays_exact_on_a_slow_disk(pack_path, monkeypatch, cost):
    monkeypatch.setattr(seekless._native, "cost_of_seeking", lambda *_: cost)
    dataset = numbered(pack_path)
    loader = DataLoader(dataset, 16, sampler=Shuffling(dataset))
    assert indices_of(loader) == random.Random(0).sample(range(101), 101)
    stats = loader.stats()
    assert (stats["reading"] == "swept", stats["images"]) == (cost is Seeking.until_cached, 101)
    assert stats["bytes_read"] > 100_000


def test_on_a_slow_disk_torchs_own_loader_is_warned_once(make_pack, image_folder, monkeypatch, recwarn):
    monkeypatch.setattr(seekless._native, "cost_of_seeking", lambda *_: Seeking.always)
    loader = data.DataLoader(numbered(make_pack(image_folder, "--seed", "77")), 16)
    assert [len(indices_of(loader)) for _ in range(5)] == [101] * 5
    assert ["seekless.torch.DataLoader, which reads in long runs" in str(w.message) for w in recwarn] == [True]
