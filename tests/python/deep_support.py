"""Deep images for the tests, as arrays of H x W x bands and as files that tifffile writes."""

import io

import numpy as np
import tifffile
import torch


def scene(dtype, bands, size=(70, 150), seed=0):
    """Its bands are noise, sums of noise along either axis or both, so that each filter of the tiles wins somewhere."""
    random = np.random.default_rng([seed, bands])
    planes = []
    for band in range(bands):
        plane = random.normal(size=size)
        for axis in [(), (0,), (1,), (0, 1)][band % 4]:
            plane = plane.cumsum(axis)
        planes.append((plane - plane.min()) / max(np.ptp(plane), 1e-9))
    shares = np.stack(planes, -1)
    if dtype == "float32":
        return shares.astype(dtype)
    limits = np.iinfo(dtype)
    return np.rint(limits.min + shares * (limits.max - limits.min)).astype(dtype)


def tiff(pixels, layout="interleaved", **options):
    options = {"photometric": "minisblack", **options}
    if pixels.shape[2] == 1:
        pixels = pixels[..., 0]
    elif layout == "interleaved":
        options["planarconfig"] = "contig"
    else:
        pixels = np.moveaxis(pixels, 2, 0)
        options["planarconfig"] = "separate" if layout == "planes" else None
    file = io.BytesIO()
    tifffile.imwrite(file, pixels, **options)
    return file.getvalue()


def tensor(pixels):
    return torch.from_numpy(np.ascontiguousarray(np.moveaxis(pixels, 2, 0)))


def assert_same_bits(ours, theirs):
    ours, theirs = np.asarray(ours), np.asarray(theirs)
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    assert ours.tobytes() == theirs.tobytes()
