"""Known steps run natively inside a script's own callables, which behave as they do without Seekless."""

import copy
import itertools
import pickle
import random
import threading

import numpy as np
import pytest
import timm.data
import torch
from drop_in import NORMALIZE, centre, plain, sides
from PIL import Image, ImageFilter, ImageOps
from torchvision import transforms as v1
from torchvision.datasets import wrap_dataset_for_transforms_v2
from torchvision.transforms import v2

import seekless
from seekless import transforms as T
from seekless._images.stand_ins import accelerated, step_names
from seekless._images.timing import take_step_seconds
from seekless.torch import ImageFolder


@pytest.fixture
def same(image_folder, pack_path):
    """Checks that script(side) gives the same on both sides, from the same seeds."""

    def seeded(script, side):
        torch.manual_seed(1)
        random.seed(1)
        return plain(script(side))

    def check(script):
        theirs, ours = (seeded(script, side) for side in sides(image_folder, pack_path))
        assert ours == theirs

    return check


def blur(image):
    return image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2)))


def view(t, *middle):
    return t.Compose([t.RandomResizedCrop(24), *middle, t.RandomHorizontalFlip(), v1.ToTensor(), NORMALIZE])


class TwoCrops:
    def __init__(self, *views):
        self.views = list(views)

    def __call__(self, image):
        return [each(image) for each in self.views]


class Network(torch.nn.Module):
    def __init__(self):
        super().__init__()
        self.sequence = torch.nn.Sequential(v1.Resize(30), v1.RandomCrop(20))
        self.endings = torch.nn.ModuleList([v2.Grayscale(), v2.PILToTensor()])

    def forward(self, image):
        image = self.sequence(image)
        for step in self.endings:
            image = step(image)
        return image, len(self.sequence), isinstance(self.sequence, torch.nn.Sequential), type(self.sequence).__name__


class Slotted:
    __slots__ = ("steps",)

    def __init__(self):
        self.steps = centre()

    def __call__(self, image):
        return self.steps(image)


CALLABLES = [
    (lambda: TwoCrops(view(v1, v1.RandomApply([blur])), view(v2, lambda x: ImageOps.solarize(x))), "Normalize"),
    (lambda: TwoCrops(TwoCrops(centre(), centre(12))), "Resize"),
    (lambda: TwoCrops(centre()).__call__, "Resize"),
    (lambda: TwoCrops(v1.RandomApply([v1.RandomRotation(30), v1.Grayscale(3)])), "Grayscale"),
    (lambda: TwoCrops(timm.data.create_transform(16, is_training=True, color_jitter=None)), "MaybeToTensor"),
    (Network, "Grayscale"),
    (Slotted, "decoding"),
]


@pytest.mark.parametrize(("make", "native_step"), CALLABLES, ids=range(len(CALLABLES)))
def test_a_callable_gives_torchvisions_samples_from_the_same_seed(same, pack_path, make, native_step):
    same(lambda side: [side.ImageFolder(side.root, make())[index] for index in range(0, 100, 17)])
    assert native_step in repr(ImageFolder(pack_path, make())).split("Native:")[1].splitlines()[0]


@pytest.mark.parametrize("t", [v1, v2])
@pytest.mark.parametrize(
    "options", [{}, {"ratio": (3, 4)}, {"scale": (0.9, 1), "ratio": (0.2, 0.3), "interpolation": 0}]
)
def test_crops_and_flips_in_a_callable_draw_what_torchvision_draws(same, t, options):
    transform = TwoCrops(*[t.Compose([t.RandomResizedCrop((9, 7), **options), t.RandomHorizontalFlip(0.3)])] * 3)
    same(lambda side: [list(side.ImageFolder(side.root, transform)), torch.rand(1)])


def test_known_steps_do_not_run_their_own_code(pack_path, monkeypatch):
    class Own(ImageFolder):
        def __getitem__(self, index):
            return self.transform(self.loader(self.samples[index][0]))

    for kind, method in [(v1.ColorJitter, "forward"), (v1.Normalize, "forward"), (Image.Image, "resize")]:
        monkeypatch.setattr(kind, method, None)
    transform = view(v1, blur, v1.ColorJitter(0.4, 0.4))
    assert ImageFolder(pack_path, TwoCrops(transform))[0][0][0].shape == Own(pack_path, transform)[0].shape
    assert pickle.loads(pickle.dumps(ImageFolder(pack_path, transform)))[0][0].shape == (3, 24, 24)


class Stateful:
    def __init__(self):
        self.steps = [centre(8), centre(10)]
        self.by_name = {"last": centre(6)}
        self.calls = 0

    def __call__(self, image):
        self.calls += 1
        self.steps.reverse()
        self.by_name["last"].transforms[1].size = (self.calls, 3)
        self.latest = self.steps[0]
        return self.steps[0](image), self.by_name["last"](image), self.calls


def test_a_callable_keeps_its_state_and_the_script_can_change_it(same):
    def script(side):
        transform = Stateful()
        steps, data, seen = transform.steps, side.ImageFolder(side.root, transform), []
        changes = [
            lambda: None,
            lambda: setattr(transform, "calls", 0),
            lambda: steps[0].transforms.insert(0, v1.RandomVerticalFlip(1)),
            lambda: steps.append(centre(5)),
            lambda: setattr(transform, "by_name", {"last": centre(7)}),
            lambda: setattr(steps[1].transforms[-3], "size", (4, 2)),
        ]
        for change in changes:
            change()
            seen += [data[3], data[4], data[5], transform.calls]
            assert transform.steps is steps and transform.latest is steps[0] and data.transform is transform
            assert {type(step) for step in steps} == {v1.Compose}
        return seen

    same(script)


def test_threads_may_share_a_callable(pack_path):
    data, found = ImageFolder(pack_path, TwoCrops(centre(30), centre(9))), {}
    threads = [threading.Thread(target=lambda n=n: found.update({n: plain(list(data))})) for n in range(3)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert [found[n] for n in range(3)] == [plain(list(data))] * 3


@pytest.mark.parametrize("mode", ["L", "P", "I"])
def test_a_mask_that_is_moved_from_the_same_seed_stays_on_its_image(mode):
    levels = np.random.default_rng(0).integers(0, 256, (40, 50), np.uint8)
    moves = [v1.RandomCrop(20), v1.RandomHorizontalFlip(), v1.RandomRotation(40)]
    for_images = accelerated(v1.Compose([*moves, v1.ColorJitter((1, 1.000001)), v1.PILToTensor()]))
    for_masks = accelerated(v1.Compose([*moves, v1.PILToTensor()]))
    for seed in range(10):
        torch.manual_seed(seed)
        image = for_images(Image.fromarray(levels).convert("RGB"))
        torch.manual_seed(seed)
        assert torch.equal(image[:1].int(), for_masks(Image.fromarray(levels).convert(mode)).int())


def test_an_accelerated_transform_takes_any_input_and_looks_like_the_original(image_folder):
    transform = v2.Compose([v2.Resize(12), v2.ToImage(), v2.ToDtype(torch.float32, scale=True)])
    fast = accelerated(transform)
    photo = Image.open(image_folder / "class0/00000.jpg")
    for inputs in [(photo,), (photo.convert("RGBA"),), (v2.ToImage()(photo),), (photo, 3), ({"image": photo},)]:
        assert plain(fast(*inputs)) == plain(transform(*inputs))
    assert (repr(fast), fast.transforms, isinstance(fast, v2.Compose)) == (repr(transform), transform.transforms, True)
    assert step_names(fast) == (["Resize", "ToImage", "ToDtype"], [])
    assert b"seekless" not in pickle.dumps(fast)
    assert type(copy.deepcopy(fast)) is v2.Compose
    assert accelerated(blur) is blur


@pytest.mark.parametrize("odd_one", [lambda image: image.double(), lambda image: image[:, 1:]])
def test_workers_stack_large_views_as_pytorch_does(same, odd_one):
    large = v2.Compose([v2.Resize((79, 81)), v2.ToImage(), v2.ToDtype(torch.float32), v2.ToPureTensor()])

    def script(side):
        calls = itertools.count()

        def views(image):
            last = centre(80)(image)
            return {
                "both": [large(image), centre(8)(image)],
                "last": odd_one(last) if odd_one and next(calls) == 2 else last,
            }

        data = torch.utils.data.Subset(side.ImageFolder(side.root, views), range(11))
        try:
            return list(side.DataLoader(data, 4, num_workers=1))
        except RuntimeError as error:
            return type(error).__name__

    same(script)


def test_views_may_hold_python_steps(pack_path):
    def blacken(image):
        image.paste(0, (0, 0, 9, 9))
        return image

    views = T.Views([blacken, T.CenterCrop(9)], [T.Resize(9), ImageOps.mirror], blacken)
    alone = [[blacken, v1.CenterCrop(9)], [v1.Resize(9), ImageOps.mirror], [blacken]]
    expected = [ImageFolder(pack_path, v1.Compose([*steps, v1.ToTensor()]))[2][0] for steps in alone]
    assert plain(ImageFolder(pack_path, [views, T.ToTensor()])[2][0]) == plain(tuple(expected))


def test_the_time_of_python_steps_is_counted(pack_path):
    def slow(image):
        threading.Event().wait(0.02)
        return image

    data = ImageFolder(pack_path, TwoCrops(view(v1, slow)))
    take_step_seconds()
    data[0]
    seconds = take_step_seconds()
    assert seconds.keys() == {"TwoCrops", "slow"} and seconds["slow"] >= 0.02
    assert take_step_seconds() == {}
    assert "Python: TwoCrops, slow\n" in repr(data) and "% of the time in this process" in repr(data)


def test_a_transform_sees_the_files_metadata(make_pack, tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    (tmp_path / "a").mkdir()
    Image.linear_gradient("L").resize((40, 24)).save(tmp_path / "a/0.jpg", exif=exif)
    expected = ImageOps.exif_transpose(Image.open(tmp_path / "a/0.jpg").convert("RGB"))
    for options in [[], ["--exif-rotate"]]:
        assert plain(ImageFolder(make_pack(tmp_path, *options), ImageOps.exif_transpose)[0][0]) == plain(expected)


def test_the_wrapper_for_v2_keeps_the_transforms(same):
    def script(side):
        data = side.ImageFolder(side.root, v2.Compose([v2.Resize((8, 8)), v2.ToImage()]), float)
        wrapped = wrap_dataset_for_transforms_v2(data)
        return wrapped[0], next(iter(side.DataLoader(wrapped, 3))), pickle.loads(pickle.dumps(wrapped))[1]

    same(script)


def test_every_path_decodes_sixteen_bits_alike(make_pack, tmp_path):
    (tmp_path / "ct").mkdir()
    levels = np.linspace(0, 65535, 256).reshape(16, 16).astype(np.uint16)
    Image.fromarray(levels).save(tmp_path / "ct/0.png")
    pack, step = make_pack(tmp_path), v1.PILToTensor()
    data = ImageFolder(pack, step, pixels="rgb")
    found = [
        data[0][0],
        step(data.loader(data.samples[0][0])),
        ImageFolder(pack, TwoCrops(step), pixels="rgb")[0][0][0],
        next(iter(seekless.torch.Loader(pack, 1, step, pixels="rgb")))[0][0],
    ]
    for image in found:
        assert np.array_equal(image[0], np.round(levels / 257))
