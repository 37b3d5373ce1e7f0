"""A program written against the Python package of release 0.1.0: `python python_api.py GOLDEN SCRATCH`.

It prints a name and a JSON value on each line. Never edit it to make a test pass: it stands for users' programs.
"""

import functools
import hashlib
import itertools
import json
import pickle
import shutil
import sys
import warnings
from pathlib import Path

import numpy as np
import torch
from torchvision import transforms as v1
from torchvision.transforms import v2

import seekless
import seekless.torch
from seekless import transforms as T

GOLDEN, SCRATCH = map(Path, sys.argv[1:])
WRITTEN = GOLDEN / "0.1.0"
PLAIN = GOLDEN / "plain.pack"
MEAN, STD = [0.485, 0.456, 0.406], [0.229, 0.224, 0.225]
CROP = T.RandomResizedCrop(16)
BICUBIC = T.InterpolationMode.BICUBIC

# The changelog's upgrade steps, for a program that depends on the earlier order and seed.
Loader = functools.partial(seekless.Loader, order="stored")
TorchLoader = functools.partial(seekless.torch.Loader, order="stored", seed=0)


def show(name, value):
    print(f"{name}\t{json.dumps(value)}")


def digest(data):
    return hashlib.sha256(data).hexdigest()[:12]


def described(value):
    if isinstance(value, list | tuple):
        return [type(value).__name__, *map(described, value)]
    if isinstance(value, bytes):
        return digest(value)
    if isinstance(value, torch.Tensor):
        layout = f"{value.dtype} {list(value.shape)} {list(value.stride())}"
        return f"{layout} {digest(value.float().numpy().tobytes())}"
    return f"{value.dtype} {list(value.shape)} {digest(value.tobytes())}"


def epoch(loader):
    """The first batch in some detail, and a digest of all."""
    batches = [described(batch) for batch in loader]
    return [len(batches), batches[:1], digest(json.dumps(batches).encode())]


def sketch(loader):
    """For steps whose last bit may depend on the processor: numbers that other draws would change, and rounding not."""
    return [round(float(np.mean(images.ravel() * np.cos(np.arange(images.size)))), 4) for images, _ in loader]


def raised(action):
    kinds = [seekless.Error, seekless.UsageError, seekless.IoError, seekless.CorruptDataError]
    kinds += [ValueError, OSError, KeyError, IndexError]
    try:
        action()
    except Exception as error:
        return {kind.__name__: True for kind in kinds if isinstance(error, kind)}
    return None


def show_pack(name):
    pack = seekless.Pack(path=WRITTEN / name)
    show(f"{name}: description", [pack.path.name, len(pack), pack.fingerprint, pack.classes])
    show(f"{name}: index", [pack.ids.tolist(), pack.labels.tolist(), pack.paths])
    show(f"{name}: absent", {id: raised(lambda id=id: pack[id]) for id in range(-1, 38) if id not in pack})
    samples = [[sample.id, sample.label, sample.path, digest(sample.data), sample.orientation] for sample in pack]
    show(f"{name}: samples", samples)
    show(f"{name}: pixels", [digest(pack.decode(id).tobytes()) for id in pack.ids])
    last = pickle.loads(pickle.dumps(pack)).ids[-1]
    show(f"{name}: box", [described(pack.decode(id=last, box=(-1, 1, 7, 5))), isinstance(pack[last], seekless.Sample)])

    by_id = np.arange(36) % 3
    for weights, values in {"none": None, "by id": by_id, "aligned": by_id[pack.ids]}.items():
        loader = Loader(pack, 4, CROP, shuffle=True, seed=5, weights=values, with_ids=True)
        show(f"{name}: weights {weights}", [loader.order().tolist(), epoch(loader)])
    dataset = TorchLoader(pack, decode=False).dataset
    show(f"{name}: dataset", [len(dataset), dataset.ids.tolist(), dataset.targets, dataset.samples, dataset.imgs[:1]])


def show_arguments(kind, prefix):
    floats = [CROP, T.ToTensor(), T.Normalize(MEAN, STD)]
    cases = {
        "defaults": {"shuffle": False},
        "seed": {"seed": 11, "threads": 3, "cache_bytes": 0},
        "negative seed": {"seed": -1},
        "drop_last": {"drop_last": True},
        "window_bytes": {"window_bytes": 4096},
        "rank": {"rank": 1, "world_size": 3},
        "distributed": {"shuffle": False, "distributed": True, "rank": 0, "world_size": 2},
        "indices": {"indices": range(1, 17, 2)},
        "classes": {"classes": ["raw", "jpeg"]},
        "balanced": {"weights": "balanced"},
        "repeats": {"repeats": 3},
        "with_ids": {"with_ids": True},
        "files": {"decode": False, "transform": None},
        "channels_last": {"channels_last": True},
        "float16": {"transform": floats, "dtype": "float16"},
        "views": {"transform": T.Views(CROP, T.CenterCrop(4))},
        "reducing_gap": {"transform": T.Resize((4, 4)), "reducing_gap": 1.0},
    }
    for name, options in cases.items():
        loader = kind(**{"pack": str(PLAIN), "batch_size": 5, "transform": CROP, "shuffle": True, **options})
        show(f"{prefix} {name}", [len(loader), loader.batch_size, loader.classes, epoch(loader), epoch(loader)])
    for name, options in {"batch_size": {"batch_size": 0}, "rank": {"rank": 1}, "id": {"indices": [99]}}.items():
        show(f"{prefix} wrong {name}", raised(lambda options=options: kind(PLAIN, decode=False, **options)))


def show_epochs(make, prefix):
    loader = make(PLAIN)

    def position():
        return [loader.epoch, loader.step, loader.next_epoch, loader.state_dict()]

    show(f"{prefix} at first", position())
    loader.set_epoch(epoch=2)
    show(f"{prefix} chosen", position())
    show(f"{prefix} in the loop", [position() for _ in loader])
    show(f"{prefix} after the loop", [*position(), loader.state_dict(batches_consumed=1)])
    for _ in itertools.islice(loader, 2):
        pass
    show(f"{prefix} after a break", position())
    show(f"{prefix} pickled", epoch(pickle.loads(pickle.dumps(loader))))
    loader.close()
    show(f"{prefix} closed", [position(), epoch(loader)])
    stats = loader.stats()
    show(f"{prefix} stats", [stats["images"], stats["replaced"], {key: type(stats[key]).__name__ for key in stats}])

    for name, saved in json.loads((WRITTEN / "states.json").read_text()).items():
        loader = make(WRITTEN / saved["pack"])
        loader.load_state_dict(state=saved["state"])
        show(f"{prefix} resumed, {name}", [position(), loader.order().tolist(), epoch(loader), epoch(loader)])
        show(f"{prefix} refused, {name}", raised(lambda saved=saved: make(PLAIN).load_state_dict(saved["state"])))


def show_transforms():
    exact = {
        "RandomResizedCrop": T.RandomResizedCrop(size=(9, 7), scale=(0.3, 1), ratio=(0.5, 2), interpolation=BICUBIC),
        "Resize": [T.Resize(size=10, interpolation=T.InterpolationMode.NEAREST, max_size=200), T.CenterCrop(size=12)],
        "RandomCrop": T.RandomCrop(size=8, padding=2, pad_if_needed=True, fill=(1, 2, 3), padding_mode="constant"),
        "Pad": [CROP, T.Pad(padding=(1, 2), fill=0, padding_mode="reflect")],
        "flips": [CROP, T.RandomHorizontalFlip(), T.RandomVerticalFlip(p=0.3)],
        "grey": [CROP, T.RandomGrayscale(p=0.5), T.RandomSolarize(threshold=100, p=0.5)],
        "Grayscale": [CROP, T.Grayscale(num_output_channels=1), T.PILToTensor()],
        "Normalize": [CROP, T.ToTensor(), T.Normalize(mean=MEAN, std=STD, inplace=True), T.RandomErasing()],
        "ToDtype": [CROP, T.ToImage(), T.ToDtype(dtype=np.float32, scale=True)],
        "RandomApply": T.Compose(transforms=[CROP, T.RandomApply(transforms=[T.Grayscale(3)], p=0.4)]),
        "RandomChoice": T.RandomChoice(transforms=[CROP, T.CenterCrop(16)], p=[1, 3]),
        "torchvision": v1.Compose([v1.RandomResizedCrop(8), v1.RandomHorizontalFlip(), v1.ToTensor()]),
        "torchvision v2": v2.Compose([v2.RandomResizedCrop(8), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]),
    }
    rounded = {
        "ColorJitter": T.ColorJitter(brightness=0.4, contrast=0.4, saturation=(0.5, 1), hue=0.1),
        "GaussianBlur": T.GaussianBlur(kernel_size=5, sigma=(0.1, 2.0)),
        "RandAugment": T.RandAugment(num_ops=2, magnitude=9, num_magnitude_bins=31, fill=9),
        "TrivialAugmentWide": T.TrivialAugmentWide(interpolation=T.InterpolationMode.BILINEAR),
        "AutoAugment": T.AutoAugment(policy=T.AutoAugmentPolicy.CIFAR10),
        "TimmRandAugment": T.TimmRandAugment(config="rand-m9-mstd0.5-inc1"),
        "RandomErasing": [T.ToDtype("float32"), T.RandomErasing(p=1, scale=(0.1, 0.3), ratio=(1, 2), value="random")],
    }
    loader = Loader(PLAIN, 17, CROP, shuffle=True, seed=2)
    for name, transform in exact.items():
        loader.set_transform(transform=transform)
        show(f"transform {name}", epoch(loader))
    for name, step in rounded.items():
        loader.set_transform([CROP, step])
        show(f"transform {name}", sketch(loader))
    show("transform fields", [isinstance(CROP, T.Transform), CROP.size, CROP.scale, CROP.antialias])
    show("wrong transform", raised(lambda: T.RandomHorizontalFlip(p=2)))


def show_torch():
    floats = [CROP, T.ToTensor()]
    loader = TorchLoader(PLAIN, 6, floats, shuffle=True, device="cpu", pin_memory=False, dtype=torch.bfloat16)
    loader.sampler.set_epoch(4)
    show("torch sampler", [len(loader.sampler), list(loader.sampler), loader.drop_last, loader.batch_sampler])
    show("torch dataset", [loader.dataset.classes, loader.dataset.class_to_idx, loader.pack.path.name])
    facades = [isinstance(loader.dataset, seekless.torch.Dataset), isinstance(loader.sampler, seekless.torch.Sampler)]
    show("torch types", [*facades, isinstance(loader, seekless.Loader)])
    show("torch bfloat16", epoch(loader))


def show_damage():
    copy = shutil.copytree(PLAIN, SCRATCH / "damaged.pack")
    picture = (GOLDEN / "source/jpeg/wide.jpg").read_bytes()
    for shard in copy.glob("shard-*"):
        shard.write_bytes(shard.read_bytes().replace(picture, bytes(len(picture))))
    try:
        list(Loader(copy, 5, CROP, on_damage="raise"))
    except seekless.CorruptDataError as error:
        show("damage", [error.shard, error.sample, error.path])
    loader = Loader(copy, 5, CROP, with_ids=True, on_damage="replace")
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", RuntimeWarning)
        show("damage replaced", [epoch(loader), loader.stats()["replaced"]])
    show("damage warned of", any(warning.category is RuntimeWarning for warning in caught))
    show("no pack", raised(lambda: seekless.Pack(SCRATCH / "nowhere")))


def drawn(image):
    """A transform for workers whose result does not depend on Pillow's version."""
    return torch.tensor([*image.size, np.random.randint(1000)])


def resumable(kind, transform, **options):
    return lambda pack: kind(pack, 7, transform, shuffle=True, seed=3, window_bytes=8192, with_ids=True, **options)


if __name__ == "__main__":
    show_pack("holes.pack")
    show_pack("repaired.pack")
    for prefix, kind in {"numpy": Loader, "torch": TorchLoader}.items():
        show_arguments(kind, prefix)
        show_epochs(resumable(kind, CROP), prefix)
    show_epochs(resumable(TorchLoader, drawn, workers=1), "workers")
    show_transforms()
    show_torch()
    show_damage()
