"""device= and pin_memory=: against a stand-in for CUDA whose work finishes late, and on a real device."""

import pytest
import torch
from fake_cuda import FakeCuda, address

import seekless
from seekless import transforms as T
from seekless._pipeline import upload
from seekless._pipeline.batches.tensors import Tensors
from seekless.torch import Loader

MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
CLASSIC = [T.RandomResizedCrop(24), T.RandomHorizontalFlip(), T.ToTensor(), T.Normalize(MEAN, STD)]
GREY = [T.CenterCrop(9), T.Grayscale(), T.ToTensor(), T.Normalize([0.5], [0.25])]

# The options, and the type in which images must cross the bus.
CASES = {
    "float32": ({"transform": CLASSIC}, torch.uint8),
    "float16": ({"transform": CLASSIC, "dtype": torch.float16}, torch.uint8),
    "bfloat16, channels last": ({"transform": CLASSIC, "dtype": torch.bfloat16, "channels_last": True}, torch.uint8),
    "uint8": ({"transform": CLASSIC[:2]}, torch.uint8),
    "views": ({"transform": T.Views(CLASSIC, GREY)}, torch.uint8),
    "a step after Normalize": ({"transform": [*CLASSIC, T.RandomErasing(1)], "channels_last": True}, torch.float32),
}
each_case = pytest.mark.parametrize(("options", "crossing"), CASES.values(), ids=CASES.keys())
needs_gpu = pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA device")


def tensors(batch):
    images, labels = batch[:2]
    return [*images, labels] if isinstance(images, tuple) else [images, labels]


def assert_same(actual, expected):
    torch.testing.assert_close(actual, expected, rtol=0, atol=0, check_stride=True, check_device=False)


@pytest.fixture
def cuda(monkeypatch):
    with FakeCuda(monkeypatch) as fake:
        yield fake
    upload._side_stream.cache_clear()


@each_case
def test_the_trainers_stream_sees_what_the_cpu_path_delivers(pack_path, cuda, options, crossing):
    expected = list(Loader(pack_path, 32, shuffle=True, with_ids=True, device="cpu", **options))
    seen = []
    for batch in Loader(pack_path, 32, shuffle=True, with_ids=True, device="cuda", **options):
        for tensor in tensors(batch):
            assert cuda.is_on_device(tensor)
            assert cuda.used_on.pop(address(tensor)) is cuda.trainer
        assert not cuda.is_on_device(batch[2])
        assert cuda.current is cuda.trainer
        cuda.trainer.queue.append(lambda batch=batch: seen.append([tensor.clone() for tensor in tensors(batch)]))

    (side,) = cuda.side_streams
    assert side.finished == 0  # the host waits for nothing in four batches
    cuda.trainer.synchronize()
    assert_same(seen, [tensors(batch) for batch in expected])
    assert set(cuda.copies) == {(dtype, True, torch.device("cuda:1")) for dtype in (crossing, torch.int64)}


def test_the_next_batch_is_on_its_way_but_is_neither_awaited_nor_counted(pack_path, cuda):
    loader, plain = (Loader(pack_path, 40, CLASSIC, shuffle=True, device=device) for device in ("cuda:0", "cpu"))
    for step, _ in enumerate(zip(loader, plain, strict=True), start=1):
        cuda.trainer.synchronize()
        (side,) = cuda.side_streams
        assert len(cuda.copies) == 2 * min(step + 1, 3)
        assert (side.finished < len(side.queue)) == (step < 3)
        assert (loader.step, loader.state_dict()) == (step, plain.state_dict())
    assert loader.state_dict() == plain.state_dict()
    next(iter(loader))
    assert [stream.device for stream in cuda.side_streams] == [torch.device("cuda:0")]


def test_uploads_wait_for_a_trainer_that_never_synchronises(pack_path, cuda):
    steps_run = []
    for step, _ in enumerate(Loader(pack_path, 8, CLASSIC, device="cuda")):
        assert len(steps_run) == max(step - 4, 0)
        cuda.trainer.queue.append(lambda: steps_run.append(None))


def test_no_context_is_made_on_the_current_device_for_another(pack_path, cuda):
    list(Loader(pack_path, 40, CLASSIC, device="cuda:0"))
    assert (cuda.contexts, torch.cuda.current_device()) == ({0}, 1)


def test_a_batch_fetched_ahead_in_inference_mode_can_train(pack_path, cuda):
    batches = iter(Loader(pack_path, 16, CLASSIC, device="cuda", with_ids=True))
    with torch.inference_mode():
        next(batches)
    assert [tensor.is_inference() for tensor in next(batches)] == [False] * 3


def test_an_error_comes_after_the_good_batch_before_it(pack_path, cuda, monkeypatch):
    loader = Loader(pack_path, 8, CLASSIC, device="cuda")
    batches = iter(loader)
    next(batches)
    monkeypatch.setattr(Tensors, "views", lambda *_: 1 / 0)
    next(batches)
    with pytest.raises(ZeroDivisionError):
        next(batches)
    assert loader.step == 2
    with pytest.raises(seekless.UsageError, match="cut short by ZeroDivisionError"):
        next(batches)


def test_batches_are_pinned_once_the_process_uses_cuda(pack_path, cuda):
    expected = list(Loader(pack_path, 16, CLASSIC, pin_memory=False))
    assert not any(map(cuda.is_pinned, tensors(expected[0])))
    iterator = iter(Loader(pack_path, 16, CLASSIC))
    with torch.inference_mode():
        batches = [next(iterator)]  # this allocates the next batch too
    batches += iterator
    assert all(cuda.is_pinned(tensor) for batch in batches for tensor in batch)
    assert not batches[1][0].is_inference()
    assert_same(batches, expected)


def test_batches_from_workers_are_uploaded(pack_path, cuda):
    def transform(image):
        return {"size": torch.tensor(image.size)}

    expected = list(Loader(pack_path, 40, transform, workers=1, pin_memory=False))
    batches = list(Loader(pack_path, 40, transform, workers=1, pin_memory=False, device="cuda"))
    cuda.trainer.synchronize()
    assert cuda.is_on_device(batches[0][0]["size"])
    assert_same(batches, expected)


def test_a_missing_device_is_named(pack_path, cuda):
    with pytest.raises(seekless.UsageError, match=r"cuda:2.*the last GPU is cuda:1"):
        iter(Loader(pack_path, 8, CLASSIC, device=2))


def test_other_devices_get_a_plain_copy(pack_path):
    images, labels = next(iter(Loader(pack_path, 8, CLASSIC, device="meta")))
    assert (images.device.type, labels.device.type, images.dtype) == ("meta", "meta", torch.float32)


def keep_the_gpu_busy():
    torch.cuda._sleep(50_000_000)  # cycles


@pytest.mark.gpu
@needs_gpu
@each_case
def test_on_a_gpu_a_slow_trainer_sees_what_the_cpu_path_delivers(pack_path, options, crossing):
    expected = [tensors(batch) for batch in Loader(pack_path, 4, shuffle=True, device="cpu", **options)]
    seen = []
    for batch in Loader(pack_path, 4, shuffle=True, device="cuda", **options):
        assert all(tensor.is_cuda for tensor in tensors(batch))
        keep_the_gpu_busy()
        seen.append([tensor.clone() for tensor in tensors(batch)])
    assert_same(seen, expected)


@pytest.mark.gpu
@needs_gpu
@pytest.mark.parametrize(
    "options", [{"transform": CLASSIC}, {"transform": lambda image: torch.rand(3, 9, 9), "workers": 2}]
)
def test_on_a_gpu_a_pinned_batch_may_be_dropped_during_its_copy(pack_path, options):
    expected = [images for images, _ in Loader(pack_path, 4, pin_memory=False, **options)]
    seen = []
    for images, labels in Loader(pack_path, 4, pin_memory=True, **options):
        assert images.is_pinned() and labels.is_pinned()
        keep_the_gpu_busy()
        seen.append(images.to("cuda", non_blocking=True))
    assert_same(seen, expected)
