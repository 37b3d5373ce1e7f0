"""Hugging Face's Trainer, with Accelerate on several ranks.

    torchrun --nproc-per-node 2 examples/train_huggingface.py train.pack val.pack [--sequential] [--resume CHECKPOINT]

Trainer builds PyTorch's own DataLoader, and accelerator.prepare does so even when it is given Seekless's. That reads at
random, which suits an SSD or a pack that is cached. --sequential trains through Seekless's, for a hard disk.
"""

import argparse
import gc

import torch
from torchvision import transforms as T
from transformers import ConvNextConfig, ConvNextForImageClassification, Trainer, TrainingArguments

from seekless.torch import DataLoader, ImageFolder


def collate(samples):
    images, labels = zip(*samples, strict=True)
    return {"pixel_values": torch.stack(images), "labels": torch.tensor(labels)}


class Epochs(torch.utils.data.IterableDataset):
    """Given the loader itself, a resumed Trainer would skip batches in the sampler's order, not the loader's."""

    def __init__(self, trainer):
        self.trainer, args, dataset = trainer, trainer.args, trainer.train_dataset
        sampler = torch.utils.data.DistributedSampler(dataset, args.world_size, args.process_index, seed=args.seed)
        self.loader = DataLoader(
            dataset,
            args.train_batch_size,
            sampler=sampler,
            collate_fn=trainer.data_collator,
            generator=torch.Generator(),
        )

    def __len__(self):
        return len(self.loader)

    def __iter__(self):
        epoch = int(self.trainer.state.epoch or 0)
        self.loader.sampler.set_epoch(epoch)
        self.loader.generator.manual_seed(self.trainer.args.seed + epoch)  # for the augmentation
        return iter(self.loader)


class SequentialTrainer(Trainer):
    def get_train_dataloader(self):
        return torch.utils.data.DataLoader(Epochs(self), batch_size=None)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("train_pack")
    parser.add_argument("val_pack")
    parser.add_argument("--sequential", action="store_true")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--batch-size", type=int, default=64, help="for each device")
    parser.add_argument("--size", type=int, default=224, help="of the crops, in pixels")
    parser.add_argument("--folder", default="runs", help="for checkpoints")
    parser.add_argument("--save-every", type=int, default=1000, metavar="STEPS")
    parser.add_argument("--resume", metavar="CHECKPOINT")
    args = parser.parse_args()

    train = ImageFolder(args.train_pack, T.Compose([T.RandomResizedCrop(args.size), T.ToTensor()]))
    val = ImageFolder(args.val_pack, T.Compose([T.Resize(args.size), T.CenterCrop(args.size), T.ToTensor()]))
    config = ConvNextConfig(num_stages=2, hidden_sizes=[24, 48], depths=[1, 1], num_labels=len(train.classes))
    settings = TrainingArguments(
        args.folder,
        num_train_epochs=args.epochs,
        per_device_train_batch_size=args.batch_size,
        per_device_eval_batch_size=args.batch_size,
        save_steps=args.save_every,
        use_cpu=not torch.cuda.is_available(),
        ddp_find_unused_parameters=False,
        report_to="none",
    )
    trainer = (SequentialTrainer if args.sequential else Trainer)(
        model_init=lambda: ConvNextForImageClassification(config),
        args=settings,
        data_collator=collate,
        train_dataset=train,
    )
    trainer.train(resume_from_checkpoint=args.resume)
    trainer.save_model(f"{args.folder}/final")
    result = trainer.predict(val)
    if trainer.is_world_process_zero():
        right = (result.predictions.argmax(1) == val.targets).sum()
        print(f"{right} of {len(result.predictions)} validation images are right")

    if torch.distributed.is_initialized():
        # A thread of gloo that outlives Python aborts the process. They end with the group, which the trainer holds.
        del trainer
        gc.collect()
        torch.distributed.destroy_process_group()


if __name__ == "__main__":
    main()
