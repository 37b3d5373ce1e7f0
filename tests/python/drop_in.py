"""What the tests of ImageFolder and DataLoader share: the same script, on a folder with torchvision and on a pack."""

import os
from typing import Any, NamedTuple

import numpy as np
import torch
import torchvision
from PIL import Image
from torchvision import transforms as v1

import seekless.torch

NORMALIZE = v1.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])


class Side(NamedTuple):
    ImageFolder: Any
    DataLoader: Any
    root: Any


def sides(image_folder, pack_path):
    """Theirs, then ours."""
    return (
        Side(torchvision.datasets.ImageFolder, torch.utils.data.DataLoader, str(image_folder)),
        Side(seekless.torch.ImageFolder, seekless.torch.DataLoader, str(pack_path)),
    )


def centre(size=8, *python_steps):
    return v1.Compose([v1.Resize(size + 2), v1.CenterCrop(size), *python_steps, v1.ToTensor(), NORMALIZE])


def augment(size=8, *python_steps):
    return v1.Compose([v1.RandomResizedCrop(size), v1.RandomHorizontalFlip(), *python_steps, v1.ToTensor()])


def numbered(pack_path, transform=None):
    """A dataset whose labels are its indices."""
    dataset = seekless.torch.ImageFolder(pack_path, transform or centre())
    dataset.samples = [(path, index) for index, (path, _) in enumerate(dataset.samples)]
    return dataset


def indices_of(loader):
    return [index for _, labels in loader for index in labels.tolist()]


def name_of(path):
    return "/".join(os.fspath(path).split("/")[-2:])


def plain(value):
    """A value that compares equal only to one of the same types, shapes and contents."""
    if isinstance(value, torch.Tensor):
        return type(value).__name__, str(value.dtype), tuple(value.shape), value.double().numpy().tobytes()
    if isinstance(value, np.ndarray):
        return "array", str(value.dtype), value.shape, value.tobytes()
    if isinstance(value, Image.Image):
        return "PIL", value.mode, value.size, value.tobytes()
    if isinstance(value, dict):
        return "dict", *((key, plain(item)) for key, item in value.items())
    if isinstance(value, list | tuple):
        return type(value).__name__, *map(plain, value)
    return type(value).__name__, value
