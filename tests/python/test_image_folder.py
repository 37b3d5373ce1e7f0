"""seekless.torch.ImageFolder, beside torchvision's on the source folder."""

import copy
import os
import pickle
import shutil

import numpy as np
import pytest
import timm.data
import torch
import torchvision
from drop_in import NORMALIZE, augment, centre, name_of, plain, sides
from packing import picture, pictures, tar_bytes, write_file, write_folder
from PIL import Image
from torchvision import transforms as v1
from torchvision.transforms import v2

import seekless
from seekless import transforms as T
from seekless.torch import DataLoader, ImageFolder


@pytest.fixture
def same(image_folder, pack_path):
    """Checks that script(side) gives the same on both sides."""

    def check(script):
        theirs, ours = (plain(script(side)) for side in sides(image_folder, pack_path))
        assert ours == theirs

    return check


def test_it_describes_the_samples_as_torchvision_does(same, pack_path):
    def script(side):
        data = side.ImageFolder(side.root)
        assert isinstance(data, torchvision.datasets.ImageFolder)
        assert data.imgs is data.samples
        samples = [(os.path.relpath(path, data.root), label) for path, label in data.samples]
        return (
            len(data),
            samples,
            data.targets,
            data.classes,
            data.class_to_idx,
            data[-1],
            data[np.int64(3)],
            list(data),
        )

    same(script)
    with pytest.raises(IndexError):
        ImageFolder(pack_path)[101]


class Doubled(v1.Resize):
    def forward(self, image):
        return super().forward(image).resize((20, 20))


TO_FLOAT = v2.ToDtype(torch.float32, scale=True)
# Each transform, with the steps that run natively and those that run in Python.
STEPS = [
    (centre(), "Resize, CenterCrop, ToTensor, Normalize", ""),
    (v1.Resize(20), "Resize", ""),
    (v1.Grayscale(), "Grayscale", ""),
    (np.array, "", "array"),
    (centre(8, v1.Lambda(lambda image: image.rotate(30))), "Resize, CenterCrop, ToTensor, Normalize", "Lambda"),
    (v1.Compose([Doubled(9), v1.PILToTensor()]), "PILToTensor", "Doubled"),
    (v1.Compose([lambda image: image.convert("L"), v2.RGB(), v1.ToTensor()]), "RGB, ToTensor", "<lambda>"),
    (v1.Compose([lambda image: image.convert("RGBA"), v1.Resize(9), v1.ToTensor()]), "Resize, ToTensor", "<lambda>"),
    (v1.Compose([lambda image: np.array(image) / 2, v1.ToTensor()]), "ToTensor", "<lambda>"),
    (v1.Compose([v1.ToTensor(), v1.Resize(9), NORMALIZE]), "ToTensor", "Resize, Normalize"),
    (v1.Compose([v1.ToTensor(), v1.RandomInvert(1)]), "ToTensor", "RandomInvert"),
    (v1.Compose([v1.ToTensor(), v1.ToPILImage(), v1.Resize(9)]), "ToTensor, Resize", "ToPILImage"),
    (v1.Compose([v1.Resize(30), v1.FiveCrop(9)]), "Resize", "FiveCrop"),
    (v2.Compose([v2.ToImage(), TO_FLOAT]), "ToImage, ToDtype", ""),
    (v2.Compose([copy.copy, v2.ToImage(), TO_FLOAT]), "ToImage, ToDtype", "copy"),
    (v2.Compose([v2.ToImage(), v2.ToDtype(torch.bfloat16), v2.ToPureTensor()]), "ToImage, ToDtype, ToPureTensor", ""),
    (v2.Compose([v2.CenterCrop(9), TO_FLOAT]), "CenterCrop", "ToDtype"),
    (timm.data.create_transform(16, use_prefetcher=True), "Resize, CenterCrop, MaybePILToTensor", ""),
    (v1.Compose([v1.CenterCrop(9), timm.data.transforms.ToNumpy()]), "CenterCrop, ToNumpy", ""),
    (torchvision.models.ResNet18_Weights.DEFAULT.transforms(), "ImageClassification", ""),
]


@pytest.mark.parametrize(("transform", "native", "python"), STEPS, ids=range(len(STEPS)))
def test_any_transform_gives_the_same_values_and_types(same, pack_path, transform, native, python):
    same(lambda side: [side.ImageFolder(side.root, transform)[index] for index in (0, 50, 100)])
    lines = [f"Native: decoding, {native}".rstrip(", "), *([f"Python: {python}"] if python else [])]
    assert repr(ImageFolder(pack_path, transform)).endswith("\n    ".join(lines))


def test_changes_to_the_transform_take_effect(same):
    def script(side):
        data = side.ImageFolder(side.root, centre())
        other = copy.copy(data)
        changes = [
            lambda: setattr(data, "transform", centre(12)),
            lambda: setattr(data.transform.transforms[1], "size", (5, 6)),
            lambda: data.transform.transforms.insert(2, v1.RandomVerticalFlip(1)),
            lambda: setattr(data.transform.transforms[2], "p", 0),
            lambda: data.transform.transforms[0].register_forward_hook(lambda _, __, image: image.rotate(9)),
            lambda: data.transform.transforms.pop(),
            lambda: setattr(data, "target_transform", float),
        ]
        seen = [data[4]]
        for change in changes:
            change()
            seen += [data[4], other[4], next(iter(side.DataLoader(data, 3)))]
        return seen

    same(script)


def test_random_steps_follow_torchs_generator(pack_path):
    data = ImageFolder(pack_path, augment(16))

    def twice(seed):
        torch.manual_seed(seed)
        return [plain(data[0]), plain(data[0])]

    assert twice(1) == twice(1)
    assert len({*twice(1), *twice(2)}) == 4


def test_a_step_that_cannot_work_raises_what_torchvision_raises(pack_path):
    with pytest.raises(ValueError, match="Required crop size"):
        ImageFolder(pack_path, v1.RandomCrop(500))[0]


def test_our_own_steps_work_on_any_pil_image(pack_path):
    image, _ = ImageFolder(pack_path, [T.CenterCrop(9)])[0]
    assert plain(image) == plain(ImageFolder(pack_path, v1.Compose([v1.CenterCrop(9), v1.PILToTensor()]))[0][0])
    assert ImageFolder(pack_path, [T.CenterCrop(9), lambda image: image.size])[0][0] == (9, 9)
    views = ImageFolder(pack_path, [T.Views(T.CenterCrop(9), T.CenterCrop(5)), T.ToTensor()])
    assert [view.shape[-1] for view in views[0][0]] == [view.shape[-1] for view in next(iter(DataLoader(views, 2)))[0]]
    assert plain(ImageFolder(pack_path, [lambda image: image, T.CenterCrop(9), T.ToImage()])[0][0]) == plain(image)
    with pytest.raises(seekless.UsageError, match="in RGB or L, but it was given a value of the type ndarray"):
        ImageFolder(pack_path, [np.array, T.CenterCrop(9)])[0]
    with pytest.raises(seekless.UsageError, match="ColorJitter: it works on uint8"):
        ImageFolder(pack_path, [T.ToTensor(), T.ColorJitter(0.1)])[0]


def test_a_loader_of_the_scripts_own_gets_the_file(same):
    def grey(path):
        return name_of(path), Image.open(path).convert("L")

    def script(side):
        data, later = side.ImageFolder(side.root, loader=grey), side.ImageFolder(side.root)
        usual = later.loader
        later.loader = lambda path: usual(path).rotate(90)
        return data[7], later[7], side.ImageFolder(side.root, loader=torchvision.datasets.folder.pil_loader)[7]

    same(script)


def test_files_and_classes_can_be_chosen(same, pack_path):
    def script(side):
        class Two(side.ImageFolder):
            def find_classes(self, directory):
                return ["class3", "class1"], {"class3": 0, "class1": 1}

        chosen = Two(side.root), side.ImageFolder(side.root, is_valid_file=lambda path: "/0001" in path)
        return [([name_of(path) for path, _ in data.samples], data.targets, data[3]) for data in chosen]

    same(script)
    with pytest.raises(FileNotFoundError, match=r"accepts no file of the classes class0, class1.*go by a path"):
        ImageFolder(pack_path, is_valid_file=os.path.exists)


def test_samples_may_come_from_another_pack_or_from_plain_files(make_pack, pack_path, tmp_path):
    folder = write_folder(tmp_path / "more", pictures("class0/00000.jpg"))
    data = ImageFolder(pack_path, centre())
    data.samples += [*ImageFolder(make_pack(folder)).samples, (folder / "class0/00000.jpg", 0), ("gone.jpg", 0)]
    expected = plain(torchvision.datasets.ImageFolder(folder, centre())[0])
    assert plain(data[101]) == plain(data[102]) == expected != plain(data[0])
    with pytest.raises(FileNotFoundError, match=r"gone\.jpg"):
        data[103]
    data.samples.pop()
    assert sum(len(labels) for _, labels in DataLoader(data, 50, shuffle=True)) == 103


def test_files_of_one_name_stay_apart(make_pack, tmp_path):
    members = [("a.jpg", picture("1")), ("a.cls", b"0"), ("b.jpg", picture("2")), ("b.cls", b"0")]
    members += [("a.jpg", picture("3")), ("a.cls", b"1")]
    data = ImageFolder(make_pack(write_file(tmp_path / "x.tar", tar_bytes(members))))
    before = [plain(sample) for sample in data]
    data.samples.reverse()
    assert len(set(before)) == 3
    assert [plain(sample) for sample in pickle.loads(pickle.dumps(data))] == before[::-1]


def test_a_file_that_was_left_out_leaves_no_gap(make_pack, tmp_path):
    folder = write_folder(tmp_path / "f", {**pictures("a/1.jpg", "b/3.jpg"), "a/2.jpg": b"broken"})
    data = ImageFolder(make_pack(folder, status=3), centre())
    (folder / "a/2.jpg").unlink()
    expected = torchvision.datasets.ImageFolder(folder, centre())
    assert plain(list(DataLoader(data, 2))) == plain(list(torch.utils.data.DataLoader(expected, 2)))


def test_a_pickle_refuses_a_pack_that_was_replaced(make_pack, image_folder, pack_copy):
    pickled = pickle.dumps(ImageFolder(pack_copy))
    shutil.rmtree(pack_copy)
    shutil.copytree(make_pack(image_folder, "--seed=1"), pack_copy)
    with pytest.raises(seekless.Error, match="was replaced"):
        pickle.loads(pickled)


def doubled(samples):
    images, labels = torch.utils.data.default_collate(samples)
    return images.mul_(2), labels


@pytest.mark.parametrize("collate_fn", [None, doubled])
def test_workers_reuse_only_the_memory_of_batches_that_are_gone(pack_path, collate_fn):
    def make(workers):
        dataset = ImageFolder(pack_path, centre(224))
        return DataLoader(dataset, 4, num_workers=workers, collate_fn=collate_fn, worker_init_fn=abs)

    kept, files = {}, []
    for step, (images, _) in enumerate(make(1)):
        with open("/proc/self/maps") as maps:
            files += [line.split()[4] for line in maps if line.startswith(f"{images.data_ptr():x}-")]
        if step % 7 == 0:
            kept[step] = images[1].numpy()
    assert len(set(files)) < len(files) // 2
    for step, (images, _) in enumerate(make(0)):
        assert step not in kept or np.array_equal(kept[step], images[1])


def test_a_subclass_may_keep_steps_of_its_own_in_transforms(image_folder, pack_path):
    def sample(side):
        class Own(side.ImageFolder):
            def __getitem__(self, index):
                return self.transforms(super().__getitem__(index)[0])

        dataset = Own(side.root)
        dataset.transforms = centre()
        return plain(dataset[3])

    theirs, ours = map(sample, sides(image_folder, pack_path))
    assert ours == theirs
