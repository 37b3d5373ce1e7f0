"""What seekless.torch.DataLoader promises beyond its batches' contents: randomness, workers, errors and resuming."""

import collections
import dataclasses
import itertools
import json
import multiprocessing
import os
import pickle
import random

import numpy as np
import pytest
import torch
from drop_in import augment, centre, indices_of, numbered, plain
from fake_cuda import FakeCuda
from torch.nn.utils.rnn import PackedSequence, pack_sequence
from torch.utils import data
from torch.utils.data._utils.collate import default_collate_fn_map

import seekless
from seekless import transforms as T
from seekless._pipeline import upload
from seekless.torch import DataLoader, ImageFolder

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")


def jitter(image):
    return image.rotate(random.random() + np.random.rand() + 360 * torch.rand(()).item())


def test_randomness_comes_from_torchs_generator(pack_path):
    loader = DataLoader(numbered(pack_path, augment()), 32, shuffle=True)

    def two_epochs(seed):
        torch.manual_seed(seed)
        return [plain(list(loader)), plain(list(loader))]

    assert two_epochs(1) == two_epochs(1)
    assert len({*two_epochs(1), *two_epochs(2)}) == 4

    before = torch.get_rng_state()
    seeded = [DataLoader(loader.dataset, 32, True, generator=torch.Generator().manual_seed(seed)) for seed in (3, 3, 4)]
    first, again, other = map(indices_of, seeded)
    assert first == again != other
    assert torch.equal(torch.get_rng_state(), before)


def test_a_distributed_samplers_seed_and_epoch_choose_the_order(pack_path):
    dataset = numbered(pack_path)

    def order(seed, epoch):
        sampler = data.DistributedSampler(dataset, 2, 1, seed=seed)
        sampler.set_epoch(epoch)
        return tuple(indices_of(DataLoader(dataset, 16, sampler=sampler)))

    assert order(0, 0) == order(0, 0)
    assert len({frozenset(order(*key)) for key in [(0, 0), (0, 1), (7, 0)]}) == 3


def test_weights_are_followed_and_each_copy_has_its_own_draws(pack_path):
    weights = [300.0 if index == 7 else index % 2 for index in range(101)]
    torch.manual_seed(0)
    loader = DataLoader(numbered(pack_path, augment(16)), 100, sampler=data.WeightedRandomSampler(weights, 1000))
    batches = list(loader)
    counts = collections.Counter(indices_of(batches))
    assert all(index % 2 for index in counts)
    assert 820 < counts[7] < 900  # 860 are expected, give or take 11
    assert all(70 <= (labels == 7).sum() < 100 for _, labels in batches)
    assert len({plain(image) for images, _ in batches for image in images}) > 990


def test_native_draws_are_the_same_with_and_without_python(pack_path):
    def epoch(transform, workers):
        torch.manual_seed(0)
        return plain(list(DataLoader(numbered(pack_path, transform), 32, shuffle=True, num_workers=workers)))

    with_python = augment(8, lambda image: image)
    assert epoch(augment(), 0) == epoch(with_python, 0) == epoch(with_python, 2)


class Where(ImageFolder):
    greeting = None

    def __getitem__(self, index):
        worker = data.get_worker_info()
        return (
            super().__getitem__(index)[0],
            os.getpid(),
            worker is not None and worker.dataset is self,
            str(self.greeting),
        )


def greet(worker):
    data.get_worker_info().dataset.greeting = worker


@pytest.mark.parametrize(("persistent", "context"), [(False, None), (True, None), (True, "spawn")])
def test_workers_are_pytorchs(pack_path, persistent, context):
    options = {"persistent_workers": persistent, "multiprocessing_context": context, "worker_init_fn": greet}
    loader = DataLoader(Where(pack_path, augment(8, jitter)), 16, num_workers=2, prefetch_factor=1, **options)
    next(iter(loader))
    first, second = list(loader), list(loader)
    processes = [{pid for batch in epoch for pid in batch[1].tolist()} for epoch in (first, second)]
    assert len(processes[0] - {os.getpid()}) == 2
    assert (processes[0] == processes[1]) == persistent
    assert all(batch[2].all() for batch in first)
    assert {greeting for batch in first for greeting in batch[3]} == {"0", "1"}
    assert len({plain(image) for batch in first + second for image in batch[0]}) == 202
    assert loader.stats()["images"] == 101
    del loader
    assert not multiprocessing.active_children()


def test_without_workers_python_runs_here_and_leaves_the_generators_unseeded(pack_path):
    random.seed(1)
    expected = random.Random(1).random()
    batches = list(DataLoader(Where(pack_path, centre()), 50, shuffle=True))
    assert {pid for batch in batches for pid in batch[1].tolist()} == {os.getpid()}
    assert random.random() == expected


@pytest.mark.parametrize("kind", ["ours", "torch's", "Loader"])
def test_albumentations_repeats_no_draws(pack_path, kind):
    albumentations = pytest.importorskip("albumentations")
    noise = albumentations.Compose([albumentations.GaussNoise(p=1)])

    def transform(_):
        return torch.from_numpy(noise(image=np.full((4, 4, 3), 128, np.uint8))["image"])

    if kind == "Loader":
        loader = seekless.torch.Loader(pack_path, 16, transform, workers=2)
    else:
        loader = (DataLoader if kind == "ours" else data.DataLoader)(
            ImageFolder(pack_path, transform), 16, num_workers=2
        )
    assert len({plain(image) for _ in range(2) for images, _ in loader for image in images}) == 202


def test_a_sampler_that_decides_as_it_goes_is_not_read_ahead(pack_path):
    wanted = [3]
    loader = DataLoader(numbered(pack_path), 2, sampler=(wanted[0] for _ in itertools.count()))
    batches = iter(loader)
    assert next(batches)[1].tolist() == [3, 3]
    wanted[0] = 9
    assert next(batches)[1].tolist() == [9, 9]
    with pytest.warns(UserWarning, match="cannot be resumed.*decides as it goes"):
        loader.state_dict()
    assert "decide as it goes" in loader.stats()["reasons"][0] and not loader.stats()["sequential"]
    endless = data.RandomSampler(loader.dataset, replacement=True, num_samples=10**12)
    assert len(next(iter(DataLoader(loader.dataset, 5, sampler=endless)))[1]) == 5


def test_other_datasets_run_as_in_torch():
    dataset = data.TensorDataset(torch.arange(10))
    assert plain(list(DataLoader(dataset, 4))) == plain(list(data.DataLoader(dataset, 4)))
    assert [batch[0].device.type for batch in DataLoader(dataset, 5, device="meta")] == ["meta"] * 2


def test_iterators_are_independent(pack_path):
    loader = DataLoader(numbered(pack_path), 16, shuffle=True)
    first, second = zip(*zip(loader, loader, strict=True), strict=True)
    assert sorted(indices_of(first)) == sorted(indices_of(second)) == list(range(101))
    assert indices_of(first) != indices_of(second)
    assert len(iter(loader)) == 7
    assert indices_of(pickle.loads(pickle.dumps(DataLoader(loader.dataset, 16)))) == list(range(101))


def test_images_of_several_sizes_reach_a_collate_function(pack_path):
    dataset = ImageFolder(pack_path, seekless.transforms.ToTensor())
    assert plain(next(iter(DataLoader(dataset, 4, collate_fn=list)))) == plain([dataset[i] for i in range(4)])
    with pytest.raises(RuntimeError, match="stack expects each tensor to be equal size"):
        next(iter(DataLoader(dataset, 4)))


@pytest.mark.parametrize(("transform", "workers"), [(centre(), 0), (centre(8, jitter), 0), (centre(8, jitter), 2)])
def test_damage_fails_its_own_batch_and_the_rest_still_come(pack_copy, transform, workers):
    shard = pack_copy / "shard-00000.bin"
    content = bytearray(shard.read_bytes())
    content[content.index(seekless.Pack(pack_copy)[20].data) + 700] ^= 1
    shard.write_bytes(content)
    batches = iter(DataLoader(numbered(pack_copy, transform), 16, num_workers=workers))
    assert next(batches)[1].tolist() == list(range(16))
    with pytest.raises(seekless.CorruptDataError, match="sample 20"):
        next(batches)
    assert indices_of(batches) == list(range(32, 101))


SAMPLERS = {
    "shuffled": lambda dataset: data.RandomSampler(dataset),
    "unshuffled": lambda dataset: data.SequentialSampler(dataset),
    "weighted": lambda dataset: data.WeightedRandomSampler(range(101), 70),
    "distributed": lambda dataset: data.DistributedSampler(dataset, 2, 1),
}


@pytest.mark.parametrize("sampler", SAMPLERS)
@pytest.mark.parametrize(("transform", "workers"), [(augment(), 0), (augment(8, jitter), 2)], ids=["native", "python"])
def test_a_state_gives_the_rest_of_its_epoch(pack_path, sampler, transform, workers):
    def make():
        dataset = numbered(pack_path, transform)
        return DataLoader(dataset, 24, sampler=SAMPLERS[sampler](dataset), num_workers=workers)

    loader = make()
    if sampler == "distributed":
        loader.sampler.set_epoch(3)
    batches, states = zip(*((plain(batch), json.dumps(loader.state_dict())) for batch in loader), strict=True)
    for step in (1, len(batches)):
        resumed = make()
        resumed.load_state_dict(json.loads(states[step - 1]))
        assert json.dumps(resumed.state_dict()) == states[step - 1]
        assert tuple(map(plain, resumed)) == batches[step:]
    assert len(list(resumed)) == len(batches)
    resumed.load_state_dict(loader.state_dict())  # from after the epoch's end
    assert len(list(resumed)) == len(batches)


def test_one_ranks_state_restores_another_until_the_epoch_is_changed(pack_path):
    dataset = numbered(pack_path)
    loaders = [DataLoader(dataset, 16, sampler=data.DistributedSampler(dataset, 2, rank)) for rank in (0, 1)]
    whole = indices_of(loaders[1])
    next(iter(loaders[0]))
    loaders[1].load_state_dict(loaders[0].state_dict())
    assert indices_of(loaders[1]) == whole[16:]
    loaders[1].load_state_dict(loaders[0].state_dict())
    loaders[1].sampler.set_epoch(1)
    assert len(indices_of(loaders[1])) == len(whole)


def test_a_state_of_other_batches_is_refused(pack_path):
    dataset = numbered(pack_path)
    loader = DataLoader(data.Subset(dataset, range(50)), 16, shuffle=True)
    next(iter(loader))
    for other in (DataLoader(data.Subset(dataset, range(1, 51)), 16, True), DataLoader(loader.dataset, 8, True)):
        other.load_state_dict(loader.state_dict())
        with pytest.raises(seekless.UsageError, match="of other batches"):
            next(iter(other))
    wrong = {"state of a Loader": seekless.Loader(pack_path).state_dict(), "upgrade": {"plan_version": 2}}
    for message, state in (wrong | {'no valid "steps"': loader.state_dict() | {"steps": -1}}).items():
        with pytest.raises(seekless.UsageError, match=message):
            loader.load_state_dict(state)


def test_a_batch_whose_step_was_interrupted_comes_again(pack_path):
    loader = DataLoader(numbered(pack_path), 16)
    try:
        for step, _ in enumerate(loader):
            if step == 2:
                raise KeyboardInterrupt
    except KeyboardInterrupt:
        loader.load_state_dict(loader.state_dict())
    assert indices_of(loader) == list(range(32, 101))


@pytest.mark.parametrize("collate", [None, lambda samples: {"images": torch.stack([image for image, _ in samples])}])
def test_batches_arrive_on_the_device(pack_path, monkeypatch, collate):
    dataset = numbered(pack_path)
    expected = list(DataLoader(dataset, 32, collate_fn=collate))
    with FakeCuda(monkeypatch) as cuda:
        batches = list(DataLoader(dataset, 32, collate_fn=collate, device="cuda"))
        cuda.trainer.synchronize()
        assert all(cuda.is_on_device(batch["images" if collate else 0]) for batch in batches)
    upload._side_stream.cache_clear()
    assert plain(batches) == plain(expected)
    crossing = {torch.float32} if collate else {torch.uint8, torch.int64}
    assert set(cuda.copies) == {(dtype, True, torch.device("cuda:1")) for dtype in crossing}


def test_a_pack_is_no_dataset(pack_path):
    for pack in (pack_path, str(pack_path), seekless.Pack(pack_path)):
        with pytest.raises(seekless.UsageError, match=r"takes a dataset.*ImageFolder\(pack"):
            DataLoader(pack)


def test_the_stats_say_where_batches_are_made_and_why(pack_path):
    def stats(dataset, **options):
        loader = DataLoader(dataset, 32, **options)
        list(loader)
        stats = loader.stats()
        assert stats["images"] == stats["from_pack"] == 101
        return stats["made_in"], " ".join(stats["reasons"])

    assert stats(numbered(pack_path), num_workers=1) == ("decode pool", "")
    for dataset, options, place, reason in [
        (numbered(pack_path, centre(8, jitter)), {}, "this process", "cannot run"),
        (numbered(pack_path), {"num_workers": 1, "collate_fn": list}, "workers", "collate_fn"),
        (Where(pack_path, centre()), {}, "this process", "Where makes its samples with code of its own"),
    ]:
        found = stats(dataset, **options)
        assert found[0] == place and reason in found[1]


def test_a_damaged_batch_does_not_make_the_window_be_read_again(pack_copy):
    shard = pack_copy / "shard-00000.bin"
    content = bytearray(shard.read_bytes())
    content[content.index(seekless.Pack(pack_copy)[20].data) + 700] ^= 1
    shard.write_bytes(content)
    loader = DataLoader(numbered(pack_copy), 16)
    batches = iter(loader)
    next(batches)
    with pytest.raises(seekless.CorruptDataError):
        next(batches)
    list(batches)
    assert loader.stats()["images"] == 101 - 16  # a reader that had started again would have lost the first batch


def fail_at_class_2(label):
    if label == 2:
        raise KeyError(label)
    return label


def test_persistent_workers_do_not_multiply_after_errors_and_end_with_their_loader(pack_path):
    dataset, errors = ImageFolder(pack_path, centre(8, jitter), fail_at_class_2), []
    loader = DataLoader(dataset, 16, num_workers=2, persistent_workers=True)
    for _ in range(3):
        try:
            list(loader)
        except KeyError as error:
            errors.append(error)
        assert len(multiprocessing.active_children()) == 2
    assert len(errors) == 3
    del loader, errors
    assert not multiprocessing.active_children()


class Forever:
    def __init__(self, batches):
        self.batches = batches

    def __iter__(self):
        while True:
            yield from self.batches


class Reusing(DataLoader):
    """As timm's and ultralytics' loaders, it keeps one endless iterator."""

    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        object.__setattr__(self, "batch_sampler", Forever(self.batch_sampler))
        self.kept = super().__iter__()


@pytest.mark.parametrize("transform", [centre(), centre(8, jitter)], ids=["native", "python"])
def test_a_loader_that_keeps_an_endless_iterator_reads_in_runs_and_leaves_no_workers(pack_path, transform):
    loader = Reusing(numbered(pack_path, transform), 16, shuffle=True, num_workers=2)
    epochs = [indices_of(itertools.islice(loader.kept, 7)) for _ in range(3)]
    assert [sorted(epoch) for epoch in epochs] == [list(range(101))] * 3 and epochs[0] != epochs[1]
    assert loader.stats()["sequential"]
    del loader
    assert not multiprocessing.active_children()


def test_pytorchs_collation_is_left_as_it_is(pack_path):
    list(DataLoader(numbered(pack_path, centre(8, jitter)), 50, num_workers=1))
    assert not [kind for kind in default_collate_fn_map if "seekless" in getattr(kind, "__module__", "")]


def test_batches_that_the_trainer_holds_are_not_overwritten(pack_path):
    dataset = numbered(pack_path, centre(16, lambda image: image))
    for collate in (None, lambda samples: {"images": [image for image, _ in samples]}):
        expected = plain(list(data.DataLoader(dataset, 4, collate_fn=collate)))
        assert plain(list(DataLoader(dataset, 4, num_workers=1, collate_fn=collate))) == expected


@dataclasses.dataclass(frozen=True)
class Pair:
    images: torch.Tensor
    words: PackedSequence


def test_a_dataclass_and_a_packed_sequence_reach_the_device(pack_path, monkeypatch):
    def collate(samples):
        return Pair(samples[0][0], pack_sequence([torch.ones(2), torch.ones(3)], enforce_sorted=False))

    with FakeCuda(monkeypatch) as cuda:
        batch = next(iter(DataLoader(numbered(pack_path), 4, collate_fn=collate, device="cuda")))
        tensors = batch.images, batch.words.data, batch.words.sorted_indices, batch.words.batch_sizes
        assert list(map(cuda.is_on_device, tensors)) == [True, True, True, False]
    upload._side_stream.cache_clear()


def test_each_view_is_normalised_by_its_own_rule_on_the_device(pack_path, monkeypatch):
    """Up to PyTorch 2.9, pinning turns the tuple of views into a list."""
    views = T.Views(*([T.CenterCrop(8), T.ToTensor(), T.Normalize([mean], [0.5])] for mean in (0.1, 0.9)))
    expected = list(DataLoader(numbered(pack_path, views), 32))
    with FakeCuda(monkeypatch) as cuda:
        batches = list(DataLoader(numbered(pack_path, views), 32, device="cuda"))
        cuda.trainer.synchronize()
    upload._side_stream.cache_clear()
    assert plain(batches) == plain(expected)


@pytest.mark.parametrize("workers", [0, 1])
def test_another_default_device_does_not_disturb_the_generators(pack_path, workers):
    loader = DataLoader(numbered(pack_path, augment(8, lambda image: image)), 32, True, num_workers=workers)
    with torch.device("meta"):
        assert sum(len(images) for images, _ in loader) == 101


def test_without_workers_a_change_to_the_transform_takes_effect_in_the_next_batch(pack_path):
    dataset, sides = numbered(pack_path), []
    for images, _ in DataLoader(dataset, 32):
        sides.append(images.shape[-1])
        dataset.transform.transforms[1].size = (len(sides),) * 2
    assert sides == [8, 1, 2, 3]
