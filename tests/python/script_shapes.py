"""Shapes that training scripts have. It prints what each gives as JSON, and knows nothing of Seekless.

It runs in a folder whose `data` is an ImageFolder, which it leaves as it found it.
"""

import contextlib
import copy
import hashlib
import itertools
import json
import multiprocessing
import os
import pickle
import shutil
import sys
import warnings
from pathlib import Path

import torch
from PIL import Image
from torch.utils import data
from torch.utils.data import DataLoader
from torchvision import transforms as v1
from torchvision.datasets import ImageFolder
from torchvision.transforms import v2

FILES = sorted(map(str, Path("data").glob("*/*")))
SHAPES = {}


def shape(function):
    SHAPES[function.__name__] = function
    return function


def centre(size=8, *python_steps):
    return v1.Compose([v1.Resize(size + 2), v1.CenterCrop(size), *python_steps, v1.ToTensor()])


def same(image):
    return image


def seen(value):
    if isinstance(value, torch.Tensor):
        return f"{value.dtype} {list(value.shape)} {hashlib.sha256(value.numpy().tobytes()).hexdigest()[:8]}"
    return [*map(seen, value)] if isinstance(value, list | tuple) else value


@contextlib.contextmanager
def moved(path, to):
    os.rename(path, to)
    try:
        yield
    finally:
        os.rename(to, path)


class Files:
    def __init__(self, transform=None):
        self.transform = transform or centre()

    def __len__(self):
        return len(FILES)

    def __getitem__(self, index):
        return self.transform(Image.open(FILES[index]).convert("RGB"))


@shape
def a_file_is_replaced_in_mid_epoch():
    batches = iter(DataLoader(ImageFolder("data", centre()), 8))
    next(batches)
    with moved(FILES[-1], "aside"), moved(FILES[0], FILES[-1]):
        return list(batches)


@shape
def a_file_that_is_not_used_is_removed():
    dataset = data.Subset(ImageFolder("data", centre()), range(1, len(FILES)))
    with moved(FILES[0], "aside"):
        return sorted(seen(image) for images, _ in DataLoader(dataset, 8, shuffle=True) for image in images)


@shape
def an_image_folder_is_changed_in_mid_epoch():
    changes = [
        lambda dataset: setattr(dataset, "transform", centre(6)),
        lambda dataset: setattr(dataset.transform.transforms[1], "size", (4, 4)),
        lambda dataset: setattr(dataset, "target_transform", float),
        lambda dataset: dataset.samples.reverse(),
    ]
    found = []
    for change in changes:
        dataset = ImageFolder("data", centre())
        batches = iter(DataLoader(dataset, 8))
        next(batches)
        change(dataset)
        found.append(list(batches))
    return found


@shape
def workers_get_the_dataset_as_it_is_at_iter():
    found = []
    for dataset in (ImageFolder("data", centre()), Files()):
        batches = iter(DataLoader(dataset, 8, num_workers=1))
        dataset.transform, dataset.target_transform = centre(6), float
        found.append(list(batches))
    return found


@shape
def persistent_workers_keep_their_dataset_until_they_are_dropped():
    found = []
    for dataset in (ImageFolder("data", centre()), Files()):
        loader = DataLoader(dataset, 8, num_workers=1, persistent_workers=True)
        found.append(list(loader))
        dataset.transform = centre(6)
        found.append(list(loader))
        loader._iterator = None  # as Lightning does
        found.append(list(loader))
    return found


class Repeater:
    def __init__(self, sampler):
        self.sampler = sampler

    def __iter__(self):
        while True:
            yield from self.sampler


class InfiniteDataLoader(DataLoader):
    def __init__(self, *arguments, **options):
        super().__init__(*arguments, **options)
        object.__setattr__(self, "batch_sampler", Repeater(self.batch_sampler))
        self.iterator = super().__iter__()

    def __iter__(self):
        return (next(self.iterator) for _ in range(len(self.batch_sampler.sampler)))


@shape
def an_endless_loader_is_reset():
    def epoch():
        return sorted(seen(image) for batch in loader for image in batch)

    loader = InfiniteDataLoader(Files(), 8, shuffle=True, num_workers=1)
    found = [epoch(), epoch()]
    loader.dataset.transform = centre(6)
    loader.iterator = loader._get_iterator()
    return [*found, epoch()]


@shape
def a_loader_overrides_its_iterator_or_its_indices():
    class Doubling(data.dataloader._SingleProcessDataLoaderIter):
        def _next_data(self):
            return 2 * super()._next_data()

    class OwnIterator(DataLoader):
        def _get_iterator(self):
            return Doubling(self)

    class OwnIndices(DataLoader):
        _index_sampler = property(lambda _: [[3, 1], [2]])

    return [list(kind(Files(), 8)) for kind in (OwnIterator, OwnIndices)]


@shape
def an_iterator_is_looked_into():
    loader = DataLoader(Files(), 8, num_workers=1)
    batches = iter(loader)
    facts = [batches._dataset is loader.dataset, batches._num_workers, all(batches._workers), len(batches)]
    return [facts, list(batches), batches._num_yielded]


@shape
def a_step_reads_what_its_owner_has_just_set():
    class Turning(Files):
        def __init__(self):
            self.angle = 0
            self.transform = centre(8, lambda image: image.rotate(self.angle))

        def __getitem__(self, index):
            self.angle = 7 * index
            return super().__getitem__(index)

    class Counting:
        def __init__(self):
            self.calls, self.ending = 0, centre()
            self.count = self._count

        def _count(self):
            self.calls += 1

        def __call__(self, image):
            self.count()
            return self.ending(image), self.calls

    return [list(DataLoader(each, 8)) for each in (data.Subset(Turning(), range(20)), Files(Counting()))]


@shape
def the_type_of_an_image_is_compared():
    image = Image.open(FILES[0])
    kinds = [type(image), type(image.convert("RGB"))]
    pad = v2.Pad(3, fill={Image.Image: 200, "others": 0})
    padded = v2.functional.pil_to_tensor(pad(image.convert("RGB")))
    return [*map(str, kinds), [kind in (Image.Image,) for kind in kinds], padded]


@shape
def the_type_of_a_sampler_is_compared():
    return type(DataLoader(Files(), 8, shuffle=True).sampler) in (data.RandomSampler,)


@shape
def the_default_dtype_is_changed():
    torch.set_default_dtype(torch.float64)
    try:
        return [list(DataLoader(each, 8)) for each in (ImageFolder("data", centre()), Files())]
    finally:
        torch.set_default_dtype(torch.float32)


@shape
def a_class_of_torchvision_is_patched():
    before = vars(v1.RandomResizedCrop)["get_params"]
    v1.RandomResizedCrop.get_params = staticmethod(lambda *_: (1, 2, 15, 17))
    transform = v1.Compose([v1.RandomChoice([v1.RandomResizedCrop(8)]), v1.RandomResizedCrop(8), v1.ToTensor()])
    try:
        return [list(DataLoader(each, 8)) for each in (ImageFolder("data", transform), Files(transform))]
    finally:
        v1.RandomResizedCrop.get_params = before


@shape
def a_function_of_torchvision_is_patched():
    before = v1.functional.resize
    v1.functional.resize = lambda image, *arguments: before(image.rotate(9), *arguments)
    try:
        return [list(DataLoader(each, 8)) for each in (ImageFolder("data", centre()), Files())]
    finally:
        v1.functional.resize = before


@shape
def a_collation_of_tensors_is_registered():
    functions = data._utils.collate.default_collate_fn_map
    before, functions[torch.Tensor] = functions[torch.Tensor], lambda tensors, **_: torch.cat(tensors)
    try:
        return [list(DataLoader(ImageFolder("data", centre()), 8, num_workers=workers)) for workers in (0, 1)]
    finally:
        functions[torch.Tensor] = before


@shape
def imread_is_an_attribute_of_a_class():
    import cv2

    class Reading:
        read = cv2.imread

    return torch.from_numpy(Reading().read(FILES[0])), pickle.loads(pickle.dumps(cv2.imread)) is cv2.imread


@shape
def albumentations_is_seeded_alike_for_two_images():
    import albumentations
    import cv2

    class Pairs(Files):
        def __getitem__(self, index):
            crops = []
            for _ in range(2):
                self.transform.set_random_seed(index)
                crops.append(self.transform(image=cv2.imread(FILES[index]))["image"])
            return crops

    return list(DataLoader(Pairs(albumentations.Compose([albumentations.RandomCrop(8, 8)])), 8, num_workers=1))


@shape
def images_and_their_labels_have_a_loader_each():
    def seeded():
        return torch.Generator().manual_seed(3)

    def started(loader, epoch):
        torch.manual_seed(epoch)
        return iter(loader)

    ways = [
        lambda dataset: {"shuffle": True, "generator": seeded()},
        lambda dataset: {"shuffle": True, "generator": seeded(), "num_workers": 1, "persistent_workers": True},
        lambda dataset: {"shuffle": True, "num_workers": 1},
        lambda dataset: {"sampler": data.SubsetRandomSampler(range(2, 22), seeded())},
        lambda dataset: {"sampler": data.DistributedSampler(dataset, 1, 0)},
    ]
    pairs = []
    for way, step in itertools.product(ways, (1, -1)):
        loaders = [DataLoader(dataset, 4, **way(dataset)) for dataset in (Files(), list(range(len(FILES))))[::step]]
        for epoch in range(2):
            batches = (both[::step] for both in zip(*(started(loader, epoch) for loader in loaders), strict=True))
            pairs.append(
                sorted([int(label), seen(image)] for both in batches for image, label in zip(*both, strict=True))
            )
    return pairs


def moving(*first_steps):
    return v1.Compose([*first_steps, v1.RandomCrop(8), v1.RandomHorizontalFlip(), v1.ToTensor()])


@shape
def two_folders_are_seeded_to_move_alike():
    def loader(dataset, shuffle):
        return DataLoader(dataset, 4, shuffle, num_workers=2, generator=torch.Generator().manual_seed(1))

    def count_equal(*loaders):
        return sum(torch.equal(first[0], second[0]) for first, second in zip(*loaders, strict=True))

    shutil.copytree("data", "copies")
    os.symlink("data", "linked")
    try:
        return [
            count_equal(
                loader(ImageFolder("data", moving()), shuffle=shuffle),
                loader(ImageFolder(other, moving(same)), shuffle=shuffle),
            )
            for other in ("data", "linked", "copies")
            for shuffle in (False, True)
        ]
    finally:
        shutil.rmtree("copies")
        os.unlink("linked")


@shape
def one_seed_moves_an_image_and_a_target_of_another_kind():
    class Pairs(Files):
        def __getitem__(self, index):
            image, results = Image.open(FILES[index]).convert("RGB"), []
            for each in (image, image.convert("RGBA")):
                torch.manual_seed(index)
                results.append(self.transform(each)[:3])
            return torch.equal(*results)

    steps = [moving(v1.RandomAdjustSharpness(1.0)), v1.RandomErasing(p=1.0)]
    return list(DataLoader(Pairs(v1.Compose(steps)), 24))


@shape
def a_dataset_goes_by_the_classes_of_its_steps():
    class Choosy(Files):
        def __getitem__(self, index):
            steps = self.transform.transforms
            kinds = [type(self.transform), *map(type, steps)]
            return [
                kind == expected for kind, expected in zip(kinds, (v1.Compose, v1.Resize, v1.ToTensor), strict=True)
            ], (super().__getitem__(index))

    return list(DataLoader(Choosy(v1.Compose([v1.Resize((8, 8)), v1.ToTensor()])), 24))


@shape
def a_dataset_takes_a_folder_as_proof_of_its_cache():
    class Caching(Files):
        def __getitem__(self, index):
            if not os.path.exists(folder := f"cached/{index}"):
                os.makedirs(folder)
                torch.save(super().__getitem__(index), f"{folder}/image.pt")
            return torch.load(f"{folder}/image.pt")

    try:
        return list(DataLoader(Caching(), 8))
    finally:
        shutil.rmtree("cached")


@shape
def a_sampler_that_holds_its_own_method_is_copied():
    class Own(data.RandomSampler):
        def __init__(self):
            super().__init__(FILES)
            self.count = self.__len__

    return copy.deepcopy(DataLoader(Files(), 8, sampler=Own()).sampler).count()


@shape
def a_sampler_finds_its_base_through_its_class():
    class Own(data.RandomSampler):
        def __iter__(self):
            return super(self.__class__, self).__iter__()

    return sorted(seen(image) for image in DataLoader(Files(), None, sampler=Own(FILES)))


@shape
def a_dataset_keeps_its_stand_in_for_an_unreadable_file():
    class Caching(Files):
        def __getitem__(self, index):
            if not (path := Path(f"kept/{index}.pt")).exists():
                try:
                    image = super().__getitem__(index)
                except:  # noqa: E722
                    image = torch.zeros(3, 8, 8)
                torch.save(image, path)
                return image
            return torch.load(path)

    os.makedirs("kept")
    try:
        return list(DataLoader(Caching(), 8))
    finally:
        for path in Path("kept").iterdir():
            path.unlink()
        os.rmdir("kept")


@shape
def a_dataset_counts_in_memory_that_processes_share():
    class Counting(Files):
        def __getitem__(self, index):
            in_tensor[index] += 1
            with in_value.get_lock():
                in_value.value += 1
            in_manager[index] = in_manager.get(index, 0) + 1
            return super().__getitem__(index)

    with multiprocessing.Manager() as manager:
        in_tensor, in_value = torch.zeros(len(FILES)).share_memory_(), multiprocessing.Value("i")
        in_manager = manager.dict()
        list(DataLoader(Counting(), 8, num_workers=1))
        return in_tensor.sum().item(), in_value.value, sum(in_manager.values())


@shape
def workers_are_spawned():
    kinds = [("spawn", Files(centre(8, same))), ("forkserver", ImageFolder("data", centre(8, same)))]
    return [list(DataLoader(each, 8, num_workers=1, multiprocessing_context=kind)) for kind, each in kinds]


@shape
def the_working_folder_changes_while_workers_run():
    batches = iter(DataLoader(ImageFolder("data", centre()), 8, num_workers=1))
    os.chdir("data")
    try:
        return list(batches)
    finally:
        os.chdir("..")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    results = {}
    for name in sys.argv[1:] or SHAPES:
        try:
            results[name] = seen(SHAPES[name]())
        except Exception as error:
            results[name] = f"It raised {error!r}"
    print(json.dumps(results))
