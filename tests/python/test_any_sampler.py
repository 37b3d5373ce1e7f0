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
from drop_in import augment, centre, indices_of, numbered, plain, sides
from torch.utils import data
from torchvision import transforms as v1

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


class Counting(data.Sampler):
    """It counts what it has given, for a checkpoint of its own."""

    def __init__(self):
        self.given = 0

    def __iter__(self):
        for index in torch.randperm(101, generator=torch.Generator().manual_seed(0))[self.given :].tolist():
            self.given += 1
            yield index
        self.given = 0


def test_a_sampler_that_counts_shows_what_was_asked_for(pack_path):
    sampler = Counting()
    loader = DataLoader(numbered(pack_path), 10, sampler=sampler)
    assert [sampler.given for _ in loader] == [*range(10, 101, 10), 0]
    assert loader.stats()["sequential"] and vars(sampler) == {"given": 0}
    first = indices_of(itertools.islice(loader, 3))
    assert sorted(first + indices_of(loader)) == list(range(101))


class Scaling(data.Sampler):
    """For training at several scales. It calls `set_size` before each of its batches."""

    def __init__(self, set_size):
        self.set_size = set_size

    def __iter__(self):
        for step, batch in enumerate(torch.randperm(101).split(10)):
            self.set_size(4 + step // 2)
            yield batch.tolist()


class Cropping:
    """A collate_fn with a setting."""

    def __init__(self):
        self.size = 16

    def __call__(self, samples):
        images, labels = data.default_collate(samples)
        return images[..., : self.size, : self.size], labels


@pytest.mark.parametrize(
    "set_size",
    [
        lambda loader, size: setattr(loader.dataset, "transform", centre(size)),
        lambda loader, size: setattr(loader.dataset.transform.transforms[1], "size", (size, size)),
        lambda loader, size: loader.dataset.transform.transforms.__setitem__(1, v1.CenterCrop(size)),
        lambda loader, size: setattr(loader.collate_fn, "size", size),
    ],
    ids=["the transform", "a step's setting", "a step", "the collate_fn"],
)
def test_without_workers_a_sampler_may_change_the_dataset_for_each_batch(image_folder, pack_path, set_size):
    def epochs(side):
        dataset = side.ImageFolder(side.root, centre(16))
        loader = side.DataLoader(dataset, batch_sampler=Scaling(lambda size: set_size(loader, size)))
        loader.collate_fn = Cropping()
        return [[images.shape for images, _ in loader] for _ in range(2)], loader

    (expected, _), (found, loader) = map(epochs, sides(image_folder, pack_path))
    assert found == expected and len(set(expected[0])) == 6
    assert loader.stats()["sequential"]


class Growing(data.BatchSampler):
    def __iter__(self):
        indices = iter(self.sampler)
        while batch := list(itertools.islice(indices, self.batch_size)):
            yield batch


def test_a_sampler_that_the_script_steers_is_named_and_then_followed(pack_path):
    dataset = numbered(pack_path)
    loader = DataLoader(dataset, batch_sampler=Growing(data.RandomSampler(dataset), 1, False))

    def sizes():
        loader.batch_sampler.batch_size = 21
        for _, labels in loader:
            loader.batch_sampler.batch_size = 40
            yield len(labels)

    with pytest.warns(UserWarning, match="Growing.batch_size was changed in mid-epoch"):
        assert sum(sizes()) == 101
    assert list(sizes()) == [21, 40, 40]


class Endless:
    def __init__(self, sampler):
        self.sampler = sampler

    def __iter__(self):
        while True:
            yield from self.sampler


def test_an_endless_sampler_draws_each_pass_no_earlier_than_pytorch_would(pack_path):
    dataset = numbered(pack_path)
    sampler = data.DistributedSampler(dataset, 1, 0)
    batches = iter(DataLoader(dataset, batch_sampler=Endless(data.BatchSampler(sampler, 16, False))))
    for epoch in range(3):
        sampler.set_epoch(epoch)
        assert indices_of(itertools.islice(batches, 7)) == list(sampler)


class Seeded(data.Sampler):
    def __init__(self, seed):
        self.set_epoch(seed)

    def set_epoch(self, epoch):
        self._seed = epoch

    def __iter__(self):
        return iter(torch.randperm(101, generator=torch.Generator().manual_seed(self._seed)).tolist())


def test_a_state_does_not_overrule_an_epoch_that_the_sampler_keeps_to_itself(pack_path):
    loader, resumed = (DataLoader(numbered(pack_path), 16, sampler=Seeded(seed)) for seed in (0, 1))
    states = [loader.state_dict() for _ in loader]
    resumed.load_state_dict(states[-1])
    assert indices_of(resumed) == list(resumed.sampler)
    resumed.load_state_dict(states[2])
    with pytest.raises(seekless.UsageError, match="of other batches"):
        next(iter(resumed))


@pytest.mark.parametrize("are_seeded_alike", [False, True])
@pytest.mark.parametrize("is_own", [False, True])
def test_rank_0s_state_gives_another_rank_its_samples_only_if_they_were_seeded_alike(
    pack_path, monkeypatch, is_own, are_seeded_alike
):
    def make(rank):
        monkeypatch.setenv("RANK", str(rank)), monkeypatch.setenv("WORLD_SIZE", "2")
        torch.manual_seed(seed := 0 if are_seeded_alike else rank)
        return DataLoader(numbered(pack_path), 16, **{"sampler": Seeded(seed)} if is_own else {"shuffle": True})

    batches = iter(first := make(0))
    next(batches)
    second = make(1)
    second.load_state_dict(first.state_dict())
    rests = indices_of(second), indices_of(batches)
    assert len(rests[0]) == 85 and (rests[0] == rests[1]) == are_seeded_alike


def test_a_loader_without_a_pack_stays_in_step_with_one_of_a_pack(pack_path):
    datasets = [data.TensorDataset(torch.arange(101), torch.arange(101)), numbered(pack_path)]
    for each in (datasets, datasets[::-1]):
        loaders = [DataLoader(dataset, 64, sampler=Seeded(17)) for dataset in each]
        assert all(torch.equal(one[1], other[1]) for one, other in zip(*loaders, strict=True))
