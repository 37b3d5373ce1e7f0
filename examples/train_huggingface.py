"""Hugging Face's Trainer, with Accelerate on several ranks. It has no line for Seekless.

    seekless run --data imagenet -- \\
        torchrun --nproc-per-node 2 examples/train_huggingface.py imagenet/train imagenet/val [--resume CHECKPOINT]
"""

import argparse
import gc

import torch
from torchvision import transforms as T
from torchvision.datasets import ImageFolder
from transformers import ConvNextConfig, ConvNextForImageClassification, Trainer, TrainingArguments


def collate(samples):
    images, labels = zip(*samples, strict=True)
    return {"pixel_values": torch.stack(images), "labels": torch.tensor(labels)}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("train_folder")
    parser.add_argument("val_folder")
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--batch-size", type=int, default=64, help="for each device")
    parser.add_argument("--size", type=int, default=224, help="of the crops, in pixels")
    parser.add_argument("--folder", default="runs", help="for checkpoints")
    parser.add_argument("--save-every", type=int, default=1000, metavar="STEPS")
    parser.add_argument("--resume", metavar="CHECKPOINT")
    args = parser.parse_args()

    train = ImageFolder(args.train_folder, T.Compose([T.RandomResizedCrop(args.size), T.ToTensor()]))
    val = ImageFolder(args.val_folder, T.Compose([T.Resize(args.size), T.CenterCrop(args.size), T.ToTensor()]))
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
    trainer = Trainer(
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
