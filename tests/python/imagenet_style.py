"""A trainer written for torchvision, with the habits of PyTorch's ImageNet example. It logs what it is fed.

usage: imagenet_style.py DATA LOG EPOCHS. It goes on from LOG/checkpoint.pt if there is one.
"""

import os
import sys
import zlib

import torch
import torch.distributed as dist
from torch.utils.data import DataLoader, DistributedSampler, Subset
from torchvision import transforms
from torchvision.datasets import ImageFolder

data, log, epochs = sys.argv[1], sys.argv[2], int(sys.argv[3])
distributed = "RANK" in os.environ
if distributed:
    dist.init_process_group("gloo")
rank, ranks = (dist.get_rank(), dist.get_world_size()) if distributed else (0, 1)

augment = transforms.Compose(
    [transforms.RandomResizedCrop(8), transforms.RandomHorizontalFlip(), transforms.ToTensor()]
)
centre = transforms.Compose([transforms.Resize(9), transforms.CenterCrop(8), transforms.ToTensor()])
train_set, val_set = ImageFolder(os.path.join(data, "train"), augment), ImageFolder(os.path.join(data, "val"), centre)
train_sampler = DistributedSampler(train_set) if distributed else None
val_sampler = DistributedSampler(val_set, shuffle=False, drop_last=True) if distributed else None
options = {"batch_size": 8, "num_workers": 2, "pin_memory": True}
train_loader = DataLoader(train_set, shuffle=train_sampler is None, sampler=train_sampler, **options)
val_loader = DataLoader(val_set, shuffle=False, sampler=val_sampler, **options)

model = torch.nn.Sequential(torch.nn.Flatten(), torch.nn.Linear(3 * 8 * 8, len(train_set.classes)))
if distributed:
    model = torch.nn.parallel.DistributedDataParallel(model)
optimizer = torch.optim.SGD(model.parameters(), 0.01)
checkpoint = os.path.join(log, "checkpoint.pt")
first_epoch = torch.load(checkpoint)["epoch"] if os.path.exists(checkpoint) else 0

for epoch in range(first_epoch, epochs):
    if distributed:
        train_sampler.set_epoch(epoch)
    seen = {"lengths": [len(train_loader), len(val_loader)], "train": [], "val": []}
    for images, target in train_loader:
        optimizer.zero_grad()
        torch.nn.functional.cross_entropy(model(images), target).backward()
        optimizer.step()
        seen["train"].append(target.tolist())
    loaders = [val_loader]
    if distributed and len(val_loader.sampler) * ranks < len(val_loader.dataset):
        remainder = Subset(val_loader.dataset, range(len(val_loader.sampler) * ranks, len(val_loader.dataset)))
        loaders.append(DataLoader(remainder, shuffle=False, **options))
    seen["val"] = [(zlib.crc32(images.numpy()), target.tolist()) for loader in loaders for images, target in loader]
    torch.save(seen, os.path.join(log, f"{epoch}-{rank}.pt"))
    if rank == 0:
        torch.save({"epoch": epoch + 1}, checkpoint)
