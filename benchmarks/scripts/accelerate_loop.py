"""A loop whose loaders Accelerate rebuilds and divides among the ranks."""

import shared
from accelerate import Accelerator
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder

if __name__ == "__main__":
    args = shared.parse()
    options = {"batch_size": args.batch_size, "num_workers": args.workers}
    train = DataLoader(ImageFolder(args.data / "train", shared.augmentation(args.size)), shuffle=True, **options)
    val = DataLoader(ImageFolder(args.data / "val", shared.centre(args.size)), **options)
    train, val = Accelerator(cpu=True).prepare(train, val)
    shared.train_and_validate(train, val, args)
    shared.end_process_group()
