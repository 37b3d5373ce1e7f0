"""Trains ResNet-50 with nothing but PyTorch. It prints the rate, and a checksum of some validation batches."""

import itertools
import json
import sys
import time
import zlib

import torch
import torchvision
from torch.utils.data import DataLoader
from torchvision import transforms as T

if __name__ == "__main__":
    folder, device = sys.argv[1:3]
    side, batch_size, workers, seconds = map(int, sys.argv[3:])
    to_float = [T.ToTensor(), T.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])]
    augment = T.Compose([T.RandomResizedCrop(side), T.RandomHorizontalFlip(), *to_float])
    options = {"num_workers": workers, "pin_memory": device == "cuda"}
    train = DataLoader(torchvision.datasets.ImageFolder(folder, augment), batch_size, True, drop_last=True, **options)
    model = torchvision.models.resnet50().to(device)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.001, momentum=0.9)

    ends = []
    for images, labels in train:
        with torch.autocast(device, torch.bfloat16):
            scores = model(images.to(device, non_blocking=True))
        loss = torch.nn.functional.cross_entropy(scores, labels.to(device, non_blocking=True))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        loss.item()
        ends.append(time.perf_counter())
        if len(ends) > 1 and ends[-1] - ends[0] > seconds:
            break

    centre = T.Compose([T.Resize(side + side // 7), T.CenterCrop(side), *to_float])
    checksum = 0
    for batch in itertools.islice(DataLoader(torchvision.datasets.ImageFolder(folder, centre), 16, **options), 2):
        for tensor in batch:
            checksum = zlib.crc32(tensor.numpy().tobytes(), checksum)
    print(json.dumps({"rate": batch_size * (len(ends) - 1) / (ends[-1] - ends[0]), "checksum": checksum}))
