"""Scripts seed two transforms alike, so that an image and its mask are cropped and flipped in the same way."""

import numpy as np
import pytest
import torch
from drop_in import augment, centre, plain, sides
from torch.utils import data

from seekless.torch import DataLoader, ImageFolder

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")


@pytest.mark.parametrize("workers", [0, 2])
def test_code_that_seeds_torch_before_an_image_folder_gets_torchvisions_pixels(image_folder, pack_path, workers):
    def batches(side):
        class Seeded(side.ImageFolder):
            def __getitem__(self, index):
                torch.manual_seed(index)
                return super().__getitem__(index)

        return plain(list(side.DataLoader(Seeded(side.root, augment()), 16, num_workers=workers)))

    theirs, ours = map(batches, sides(image_folder, pack_path))
    assert ours == theirs


@pytest.mark.parametrize("order", ["shuffled", "distributed", "plain"])
def test_two_loaders_of_different_packs_move_alike(image_folder, pack_path, make_pack, order):
    def loader(path, *python_steps):
        dataset, generator = ImageFolder(path, augment(8, *python_steps)), torch.Generator().manual_seed(1)
        sampler = data.DistributedSampler(dataset, 2, 1) if order == "distributed" else None
        return DataLoader(dataset, 16, order == "shuffled", sampler, num_workers=2, generator=generator)

    pairs = list(zip(loader(pack_path), loader(make_pack(image_folder, "--seed", "5"), lambda x: x), strict=True))
    assert len(pairs) > 3 and all(plain(one) == plain(other) for one, other in pairs)


def test_loaders_that_are_only_as_long_are_no_partners(pack_path):
    class Closed(list):
        def __len__(self):
            if not self.is_open:
                raise OSError("it is closed")
            return 47

    def loader(transform, **options):
        return DataLoader(data.Subset(ImageFolder(pack_path, transform), range(47)), 8, **options)

    closed = Closed()
    closed.is_open = True
    others = [loader(augment()), loader(centre()), loader(augment(8, abs), shuffle=True), DataLoader(closed)]
    closed.is_open = False
    torch.rand(1)
    for own in (loader(augment()), loader(augment(), shuffle=True), others[0]):
        next(iter(own))
        assert own.stats()["made_in"] == "decode pool"


def test_albumentations_keeps_the_seeds_that_it_was_given(pack_path):
    albumentations = pytest.importorskip("albumentations")
    crops = [albumentations.Compose([albumentations.RandomCrop(8, 8)], seed=42) for _ in range(2)]

    def are_equal(image):
        return np.array_equal(*(crop(image=np.array(image))["image"] for crop in crops))

    assert all(equal.all() for equal, _ in DataLoader(ImageFolder(pack_path, are_equal), 16, num_workers=2))
