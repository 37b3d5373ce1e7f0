"""seekless.torch.Loader on the CPU, against ImageFolder."""

import copy
import multiprocessing
import os
import pickle
import weakref

import numpy as np
import pytest
import torch
from torchvision import datasets
from torchvision import transforms as v1
from torchvision.transforms import v2

import seekless
from seekless import transforms as T
from seekless._pipeline.batches.arrays import Arrays
from seekless.torch import Loader

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
CLASSIC = v1.Compose([v1.Resize(36), v1.CenterCrop(32), v1.ToTensor(), v1.Normalize(MEAN, STD)])
MODERN = v2.Compose(
    [v2.Resize(36), v2.CenterCrop(32), v2.ToImage(), v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD)]
)
AUGMENT = [T.RandomResizedCrop(16), T.RandomHorizontalFlip()]


@pytest.mark.parametrize("transform", [CLASSIC, MODERN], ids=["v1", "v2"])
def test_batches_equal_image_folders(pack_path, image_folder, transform):
    reference = datasets.ImageFolder(image_folder, transform)
    batches = list(Loader(pack_path, 16, transform, shuffle=True, with_ids=True))
    assert sorted(torch.cat([ids for _, _, ids in batches]).tolist()) == list(range(101))
    for images, labels, ids in batches:
        expected = torch.utils.data.default_collate([reference[index] for index in ids])
        torch.testing.assert_close([images, labels], expected, rtol=0, atol=1e-6)
        assert images.is_contiguous()


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.bfloat16])
@pytest.mark.parametrize("channels_last", [False, True])
def test_types_and_memory_formats(pack_path, dtype, channels_last):
    expected, _ = next(iter(Loader(pack_path, 8, CLASSIC)))
    images, _ = next(iter(Loader(pack_path, 8, CLASSIC, dtype=dtype, channels_last=channels_last)))
    torch.testing.assert_close(images, expected.to(dtype), rtol=0, atol=0)
    assert images.is_contiguous(memory_format=torch.channels_last if channels_last else torch.contiguous_format)


def test_views_and_files(pack_path):
    (large, small), _ = next(iter(Loader(pack_path, 4, T.Views([T.CenterCrop(16)], [T.CenterCrop(8)]))))
    assert large.dtype == torch.uint8
    assert torch.equal(large[:, :, 4:12, 4:12], small)
    files, _, ids = next(iter(Loader(pack_path, 4, decode=False, with_ids=True)))
    assert files == [seekless.Pack(pack_path)[sample].data for sample in ids]


@pytest.mark.parametrize("order", ["id", "stored"])
@pytest.mark.parametrize("options", [{}, {"classes": ["class3", "class1"]}, {"indices": range(7, 60, 3)}])
def test_the_dataset_is_in_the_order_of_unshuffled_delivery(pack_path, image_folder, options, order):
    reference, options = datasets.ImageFolder(image_folder), options | {"order": order}
    _, labels, ids = next(iter(Loader(pack_path, 101, AUGMENT, with_ids=True, **options)))
    loader = Loader(pack_path, 101, AUGMENT, shuffle=True, with_ids=True, **options)
    dataset = loader.dataset
    assert len(dataset) == len(ids) and (ids.tolist() == sorted(ids.tolist())) == (order == "id")
    assert dataset.classes == options.get("classes", reference.classes)
    assert dataset.class_to_idx == {name: label for label, name in enumerate(dataset.classes)}
    assert dataset.targets == labels.tolist()
    assert [(str(image_folder / path), label) for path, label in dataset.samples] == [
        (reference.samples[sample][0], label) for sample, label in zip(ids, labels.tolist(), strict=True)
    ]
    assert dataset.ids[list(loader.sampler)].tolist() == next(iter(loader))[2].tolist()


def test_the_targets_the_indices_and_the_weights_share_one_order(pack_path, image_folder):
    targets = Loader(pack_path, 101, AUGMENT).dataset.targets
    assert targets == datasets.ImageFolder(image_folder).targets
    chosen = np.array(targets) == 2
    for options in ({"indices": np.flatnonzero(chosen)}, {"weights": chosen * np.linspace(0.9, 1, 101)}):
        _, labels = next(iter(Loader(pack_path, 101, AUGMENT, shuffle=True, **options)))
        assert set(labels.tolist()) == {2}


def test_an_unshuffled_state_keeps_the_order_that_it_had(pack_path):
    for saved, other in (("stored", "id"), ("id", "stored")):
        loader, resumed = (Loader(pack_path, 40, AUGMENT, with_ids=True, order=order) for order in (saved, other))
        assert resumed.dataset.targets != loader.dataset.targets
        batches = iter(loader)
        next(batches)
        resumed.load_state_dict(loader.state_dict())
        torch.testing.assert_close(list(resumed), list(batches))
        assert resumed.dataset.targets == loader.dataset.targets


def test_without_a_seed_it_follows_torchs_and_a_state_brings_its_own(pack_path):
    def epoch(torch_seed, state=None, **options):
        loader = Loader(pack_path, 40, AUGMENT, shuffle=True, **options)
        torch.manual_seed(torch_seed)
        if state:
            loader.load_state_dict(state)
        return [(images.numpy().tobytes(), loader.state_dict()) for images, _ in loader]

    first = epoch(1)
    assert first == epoch(1) == epoch(2, seed=1) != epoch(2)
    assert epoch(2, first[0][1]) == first[1:]
    # Without a process group, ranks could not learn each other's seeds.
    assert epoch(1, rank=0, world_size=2) == epoch(2, rank=0, world_size=2)


@pytest.mark.parametrize(
    ("target", "advice"),
    [
        ("transform", "set_transform"),
        ("shuffle", "new loader with shuffle="),
        ("device", "new loader with device="),
        ("dataset", "indices="),
        ("collate_fn", "training loop"),
        ("dataset.transform", "set_transform"),
        ("dataset.target_transform", "training loop"),
        ("dataset.targets", "training loop"),
        ("dataset.samples", "indices="),
        ("dataset.ids", "indices="),
        ("dataset.classes", "classes="),
        ("sampler.shuffle", "new loader with shuffle="),
        ("sampler.epoch", "set_epoch"),
    ],
)
def test_an_assignment_that_would_change_no_batch_is_refused(pack_path, target, advice):
    loader = Loader(pack_path, 8, AUGMENT)
    part, _, name = target.rpartition(".")
    owner = getattr(loader, part) if part else loader
    with pytest.raises(seekless.UsageError, match=f"{name} would change no batch.*{advice}"):
        setattr(owner, name, None)
    owner.a_frameworks_note = 1
    assert owner.a_frameworks_note == 1


def test_the_loader_and_its_parts_describe_themselves(pack_path):
    loader = Loader(pack_path, 8, abs, device="cuda:1", workers=2)
    place = repr(str(pack_path))
    assert repr(loader) == f"<seekless.torch.Loader {place}: batch_size=8, transform={abs}, device='cuda:1', workers=2>"
    assert repr(loader.dataset) == f"<seekless.torch.Dataset {place}: 101 samples, 5 classes>"
    assert repr(loader) in repr(loader.sampler)
    dataset = loader.dataset
    assert loader.transform is dataset.transform is abs
    loader.set_transform(CLASSIC)
    assert loader.transform is dataset.transform is CLASSIC


def test_the_datasets_ids_are_read_only(pack_path):
    with pytest.raises(ValueError, match="read-only"):
        Loader(pack_path, 8, AUGMENT).dataset.ids.sort()


@pytest.mark.parametrize("kind", [seekless.Loader, Loader], ids=["numpy", "torch"])
def test_an_interrupted_iterator_stays_failed_and_a_finished_one_stays_finished(pack_path, monkeypatch, kind):
    def interrupt(*_):
        raise KeyboardInterrupt

    loader = kind(pack_path, 40, AUGMENT)
    batches = iter(loader)
    dropped = weakref.ref(next(batches)[0])
    assert dropped() is None
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Arrays, "views", interrupt)
        next(batches)
    with pytest.raises(seekless.UsageError, match=r"cut short by KeyboardInterrupt.*load_state_dict") as caught:
        next(batches)
    assert "damage" not in str(caught.value)
    loader.load_state_dict(loader.state_dict())
    assert [len(labels) for _, labels in loader] == [40, 21]

    batches = iter(loader)
    assert (len(list(batches)), list(batches)) == (3, [])


def test_the_sampler_sets_the_epoch_even_after_iter(pack_path):
    loader, other = (Loader(pack_path, 10, AUGMENT, shuffle=True, rank=1, world_size=2) for _ in range(2))
    assert (len(loader), loader.batch_size, len(loader.sampler), len(loader.dataset)) == (6, 10, 50, 101)
    batches = iter(loader)
    loader.sampler.set_epoch(7)
    other.set_epoch(7)
    torch.testing.assert_close(list(batches), list(other))
    assert loader.epoch == 7


def read_as_rank_1(loader, results):
    os.environ.update(RANK="1", WORLD_SIZE="2")
    results.put([sample for _, _, ids in loader for sample in ids.tolist()])


def test_a_copy_finds_its_own_rank(pack_path):
    loader = Loader(pack_path, 10, CLASSIC, shuffle=True, with_ids=True)
    assert len(loader.dataset.samples) == 101
    unfinished = iter(loader)
    next(unfinished)
    assert len(pickle.dumps(loader)) < 5000
    torch.testing.assert_close(list(copy.deepcopy(loader)), list(pickle.loads(pickle.dumps(loader))))

    expected = Loader(pack_path, 10, CLASSIC, shuffle=True, rank=1, world_size=2)
    expected.set_epoch(1)
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    child = context.Process(target=read_as_rank_1, args=(loader, results))
    child.start()
    assert results.get(timeout=120) == expected.order().tolist()
    child.join()


def test_a_dropped_loader_is_freed_without_the_garbage_collector(pack_path):
    loader = Loader(pack_path, 10, AUGMENT)
    loader.sampler.set_epoch(len(loader.dataset))
    next(iter(loader))
    reference = weakref.ref(loader)
    del loader
    assert reference() is None


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"transform": v1.Compose([v1.CenterCrop(8), v1.Lambda(abs)])}, r"(?s)Lambda.*workers="),
        ({"num_workers": 8}, "num_workers= is an argument of DataLoader only"),
        ({"sampler": range(3)}, "sampler= is an argument of DataLoader only"),
        ({"device": "gpu"}, "not 'gpu'"),
        ({"pin_memory": "yes"}, "pin_memory must be"),
        ({"workers": -1}, "workers is -1"),
        ({"workers": 1}, "needs a transform"),
        ({"workers": 1, "transform": [v1.ToTensor(), 3]}, "3 is not"),
        ({"workers": 1, "transform": CLASSIC, "decode": False}, "contradicts decode=False"),
    ],
)
def test_wrong_arguments_are_refused_at_once(pack_path, options, message):
    with pytest.raises(seekless.UsageError, match=message):
        Loader(pack_path, 8, **options)


@pytest.mark.skipif(torch.cuda.is_available(), reason="there is a CUDA device")
def test_without_a_gpu_cuda_is_an_error_and_pinning_a_warning(pack_path):
    loader = Loader(pack_path, 8, CLASSIC, device="cuda")  # it may be meant for another machine
    with pytest.raises(seekless.UsageError, match="device='cuda' was asked for, but PyTorch"):
        iter(loader)

    plain, pinned = (Loader(pack_path, 8, AUGMENT, shuffle=True, pin_memory=pin) for pin in (False, True))
    plain.set_epoch(2)
    batches = iter(plain)
    next(batches)
    pinned.load_state_dict(plain.state_dict())
    with pytest.warns(UserWarning, match="pin_memory=True has no effect"):
        torch.testing.assert_close(list(pinned), list(batches))
