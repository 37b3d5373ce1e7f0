"""What the tests of transforms share: lossless packs of known pixels, and ways to compare the results."""

import numpy as np
from PIL import Image

import seekless


def load(pack, transform, epoch=0, **options):
    """One epoch's images in id order: an array, or a tuple of them for Views."""
    loader = seekless.Loader(pack, batch_size=64, transform=transform, with_ids=True, **options)
    loader.set_epoch(epoch)
    batches = list(loader)
    order = np.argsort(np.concatenate([ids for _, _, ids in batches]))
    images = [images for images, _, _ in batches]
    if isinstance(images[0], tuple):
        return tuple(np.concatenate(view)[order] for view in zip(*images, strict=True))
    return np.concatenate(images)[order]


def planes(image):
    """A PIL image or a tensor as a C x H x W array."""
    return np.atleast_3d(np.asarray(image)).transpose(2, 0, 1) if isinstance(image, Image.Image) else image.numpy()


def pack_of(images, make_pack, tmp_path_factory):
    """A pack in which sample i has exactly the pixels of images[i]."""
    folder = tmp_path_factory.mktemp("pixels")
    (folder / "only").mkdir()
    for number, image in enumerate(images):
        image.save(folder / "only" / f"{number:05}.png", compress_level=1)
    return make_pack(folder)


def originals(folder):
    """The images of an ImageFolder, by id."""
    for path in sorted(folder.glob("*/*")):
        with Image.open(path) as image:
            yield image.convert("RGB")


def difference(ours, theirs):
    """The largest difference between two arrays of the same shape."""
    assert ours.shape == theirs.shape
    return np.abs(ours.astype(np.float64) - theirs).max()


def coordinates(width, height):
    """An image whose red and green are each pixel's column and row, so that a result shows where it came from."""
    y, x = np.mgrid[:height, :width]
    return Image.fromarray(np.dstack([x, y, np.full_like(x, 255)]).astype(np.uint8))
