"""Drawn datasets, samplers, batch sizes, ranks and collate functions, against torchvision and torch on the source."""

import collections
import copy
import random

import pytest
import torch
from drop_in import centre, name_of, plain, sides
from torch.utils import data
from torchvision import transforms as v1
from torchvision.transforms import v2

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")

TRANSFORMS = [
    lambda: centre(),
    lambda: centre(8, v1.Lambda(lambda image: image.rotate(90))),
    lambda: v1.Compose([lambda image: image.crop((3, 3, 30, 30)), centre()]),
    lambda: v1.Compose([centre(), lambda tensor: tensor * 2]),
    lambda: v1.Compose([v1.ToTensor(), v1.Resize((8, 8))]),
    lambda: v2.Compose([v2.Resize((8, 8)), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)]),
]


class Wrapper(data.Dataset):
    def __init__(self, inner, reverse):
        self.inner, self.reverse = inner, reverse

    def __len__(self):
        return len(self.inner)

    def __getitem__(self, index):
        image, label = self.inner[-1 - index if self.reverse else index]
        return image + 1, label


def draw_folder(draw, side, transform):
    class Renamed(side.ImageFolder):
        def __getitem__(self, index):
            image, label = super().__getitem__(index)
            return -image, label + len(name_of(self.samples[index][0]))

    class ByHand(side.ImageFolder):
        def __getitem__(self, index):
            path, label = self.samples[index]
            return self.transform(self.loader(path)), label

    kind = draw.choice([side.ImageFolder] * 4 + [Renamed, ByHand])
    folder = kind(side.root, None, draw.choice([None, None, lambda label: 10 - label]))
    folder.transform = transform if draw.random() < 0.8 else draw.choice(TRANSFORMS)()
    match draw.randrange(6):
        case 0:
            folder.samples = [(path, label % 2) for path, label in folder.samples if label != 3]
        case 1:
            draw.shuffle(folder.samples)
        case 2:
            folder = copy.deepcopy(folder)
            del folder.samples[5:40]
            folder.samples += folder.samples[:7]
    return folder


def draw_dataset(draw, side, transform, depth=0):
    shape = draw.choice(["folder", "folder", "subset", "subset", "concatenation", "wrapper"]) if depth < 2 else "folder"
    if shape == "folder":
        return draw_folder(draw, side, transform)
    inner = draw_dataset(draw, side, transform, depth + 1)
    if shape == "subset":
        indices = draw.choices(range(-len(inner), len(inner)), k=draw.randint(1, 40))
        return data.Subset(inner, draw.choice([list, torch.tensor])(indices))
    if shape == "concatenation":
        return inner + draw_dataset(draw, side, transform, depth + 1)
    return Wrapper(inner, reverse=draw.random() < 0.3)


class Backwards(data.Sampler):
    def __init__(self, count):
        self.count = count

    def __len__(self):
        return self.count

    def __iter__(self):
        yield from reversed(range(self.count))


def draw_options(draw, dataset):
    """Each rank's arguments, and what of the result is the same: "order", "samples" or "sizes"."""
    count = len(dataset)
    batching = {"batch_size": draw.choice([1, 3, 7, 32, 200]), "drop_last": draw.random() < 0.3}
    some = draw.choices(range(count), k=draw.randint(1, 30))
    whole = "sizes" if batching["drop_last"] else "samples"
    match draw.randrange(11):
        case 0:
            return [batching], "order"
        case 1:
            return [batching | {"shuffle": True}], whole
        case 2:
            return [batching | {"sampler": data.SubsetRandomSampler(some)}], whole
        case 3:
            weights = [float(index in some) for index in range(count)]
            return [batching | {"sampler": data.WeightedRandomSampler(weights, len(set(some)), False)}], whole
        case 4:
            return [batching | {"sampler": data.RandomSampler(dataset, True, draw.randint(1, 60))}], "sizes"
        case 5:
            return [batching | {"sampler": draw.choice([some, Backwards(count)])}], "order"
        case 6:
            batches = [draw.choices(range(count), k=draw.randint(1, 9)) for _ in range(5)]
            return [{"batch_sampler": draw.choice([batches, data.BatchSampler(Backwards(count), 4, False)])}], "order"
        case 7:
            return [{"batch_size": None, "sampler": some}], "order"
    ranks, shuffle, drop_last = draw.choice([1, 2, 3, 8]), draw.random() < 0.7, draw.random() < 0.3
    samplers = [data.DistributedSampler(dataset, ranks, rank, shuffle, 5, drop_last) for rank in range(ranks)]
    return [batching | {"sampler": sampler} for sampler in samplers], "samples" if shuffle else "order"


COLLATE = {
    None: lambda batch: zip(*batch, strict=True),
    list: lambda batch: batch,
    (lambda batch: {"samples": tuple(batch)}): lambda batch: batch["samples"],
}


def run(seed, side):
    draw = random.Random(seed)
    dataset = draw_dataset(draw, side, draw.choice(TRANSFORMS[:1] * 4 + TRANSFORMS)())
    options, same = draw_options(draw, dataset)
    collate, workers = draw.choice([None, None, *COLLATE]), draw.choice([0] * 5 + [2]) if len(options) < 3 else 0
    loaders = [side.DataLoader(dataset, collate_fn=collate, num_workers=workers, **each) for each in options]
    epochs = [list(loader) for loader in loaders]
    result = [len(dataset), [len(loader) for loader in loaders]]
    if same == "order":
        return [*result, plain(epochs)]
    batches = [[list(COLLATE[collate](batch)) for batch in epoch] for epoch in epochs]
    result += [[list(map(len, epoch)) for epoch in batches], [[type(batch) for batch in epoch] for epoch in epochs]]

    def key(image, label):
        return image.numpy().tobytes(), int(label)

    seen = collections.Counter(key(*sample) for epoch in batches for batch in epoch for sample in batch)
    assert same == "samples" or seen.keys() <= {key(*dataset[index]) for index in range(len(dataset))}
    return [*result, seen if same == "samples" else None]


@pytest.mark.parametrize("seed", range(120))
def test_a_script_gets_what_torchvision_and_torch_give(image_folder, pack_path, seed):
    theirs, ours = (run(seed, side) for side in sides(image_folder, pack_path))
    assert ours == theirs
