"""The classic ImageNet recipe, with validation and checkpoints that resume in mid-epoch.

    python examples/train_imagenet.py train.pack val.pack
    torchrun --nproc-per-node 8 examples/train_imagenet.py train.pack val.pack

After an interruption, the same command goes on from the last checkpoint.
"""

import argparse
import os
from pathlib import Path

import torch
import torch.distributed as dist
import torchvision
from torch.nn.functional import cross_entropy
from torchvision import transforms

import seekless.torch


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("train_pack")
    parser.add_argument("val_pack")
    parser.add_argument("--model", default="resnet50", help="a name from torchvision.models")
    parser.add_argument("--epochs", type=int, default=90)
    parser.add_argument("--batch-size", type=int, default=32, help="for each process")
    parser.add_argument("--learning-rate", type=float, default=0.1)
    parser.add_argument("--size", type=int, default=224, help="of the crops, in pixels")
    parser.add_argument("--checkpoint", type=lambda text: Path(text).expanduser(), default="checkpoint.pt")
    parser.add_argument("--save-every", type=int, default=1000, metavar="STEPS")
    return parser.parse_args()


def make_loaders(args, device):
    to_float = [transforms.ToTensor(), transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])]
    augment = transforms.Compose(
        [transforms.RandomResizedCrop(args.size), transforms.RandomHorizontalFlip(), *to_float]
    )
    centre = transforms.Compose([transforms.Resize(args.size * 8 // 7), transforms.CenterCrop(args.size), *to_float])
    train = seekless.torch.Loader(args.train_pack, args.batch_size, augment, shuffle=True, device=device)
    # Every rank validates its share, and the counts are added up.
    val = seekless.torch.Loader(args.val_pack, args.batch_size, centre, distributed=True, device=device)
    return train, val


@torch.no_grad()
def validate(model, loader, device):
    model.eval()
    counts = torch.zeros(2, dtype=torch.int64, device=device)
    for images, labels in loader:
        counts[0] += (model(images).argmax(1) == labels).sum()
        counts[1] += len(labels)
    if dist.is_initialized():
        dist.all_reduce(counts)
    return counts.tolist()


def save(checkpoint, path):
    """Replaces the old checkpoint only with a whole new one."""
    unfinished = path.with_name(path.name + ".unfinished")
    with unfinished.open("wb") as file:
        torch.save(checkpoint, file)
        file.flush()
        os.fsync(file.fileno())
    unfinished.replace(path)


def main():
    args = parse_arguments()
    device = torch.device("cpu")
    if torch.cuda.is_available():
        device = torch.device("cuda", int(os.environ.get("LOCAL_RANK", 0)))
        torch.cuda.set_device(device)
    if dist.is_torchelastic_launched():
        dist.init_process_group("nccl" if device.type == "cuda" else "gloo")
    rank, world_size = (dist.get_rank(), dist.get_world_size()) if dist.is_initialized() else (0, 1)

    train_loader, val_loader = make_loaders(args, device)
    torch.manual_seed(0)
    network = torchvision.models.get_model(args.model, num_classes=len(train_loader.dataset.classes)).to(device)
    optimizer = torch.optim.SGD(network.parameters(), args.learning_rate, momentum=0.9, weight_decay=1e-4)
    scheduler = torch.optim.lr_scheduler.StepLR(optimizer, step_size=30)

    # The loader is saved and restored like the rest, and rank 0's state serves every rank.
    parts = {"network": network, "optimizer": optimizer, "scheduler": scheduler, "loader": train_loader}
    first_epoch = step = 0
    if args.checkpoint.exists():
        checkpoint = torch.load(args.checkpoint, map_location="cpu")
        for name, part in parts.items():
            part.load_state_dict(checkpoint[name])
        first_epoch, step = checkpoint["epoch"], checkpoint["step"]
    model = torch.nn.parallel.DistributedDataParallel(network) if dist.is_initialized() else network

    def save_checkpoint(epoch):
        if rank == 0:
            states = {name: part.state_dict() for name, part in parts.items()}
            save({**states, "epoch": epoch, "step": step}, args.checkpoint)

    for epoch in range(first_epoch, args.epochs):
        model.train()
        train_loader.sampler.set_epoch(epoch)  # in the restored epoch, this keeps the restored position
        for images, labels in train_loader:
            torch.manual_seed(step * world_size + rank)  # so that dropout resumes exactly too
            optimizer.zero_grad()
            cross_entropy(model(images), labels).backward()
            optimizer.step()
            step += 1
            if step % args.save_every == 0:
                save_checkpoint(epoch)
        scheduler.step()

        correct, total = validate(model, val_loader, device)
        if rank == 0:
            print(f"epoch {epoch}: {correct} of {total} right ({correct / total:.2%})", flush=True)
        save_checkpoint(epoch + 1)

    if dist.is_initialized():
        del model  # if it outlived the group, freeing it could deadlock with a thread of gloo
        dist.destroy_process_group()


if __name__ == "__main__":
    main()
