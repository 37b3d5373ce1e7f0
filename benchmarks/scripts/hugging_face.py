"""Hugging Face's Trainer, which saves after two steps. --resume goes on from there."""

import gc
from typing import Any

import shared
import torch
from torchvision.datasets import ImageFolder
from transformers import Trainer, TrainerCallback, TrainingArguments


class Model(shared.Model):
    def forward(self, pixel_values: torch.Tensor, labels: torch.Tensor) -> dict[str, torch.Tensor]:
        if self.training:
            record.note_training(labels)
        else:
            record.note_validation(pixel_values, labels)
        return {"loss": super().forward(pixel_values, labels)}


class Checkpoint(TrainerCallback):
    def on_step_end(self, _settings: Any, state: Any, control: Any, **_: Any) -> None:
        control.should_save = state.global_step == 2
        control.should_training_stop |= state.global_step == args.steps


def collate(samples: list[tuple[torch.Tensor, int]]) -> dict[str, torch.Tensor]:
    images, labels = zip(*samples, strict=True)
    return {"pixel_values": torch.stack(images), "labels": torch.tensor(labels)}


if __name__ == "__main__":
    args = shared.parse("--resume")
    settings = TrainingArguments(
        args.out,
        num_train_epochs=1,
        per_device_train_batch_size=args.batch_size,
        per_device_eval_batch_size=args.batch_size,
        dataloader_num_workers=args.workers,
        use_cpu=True,
        ddp_find_unused_parameters=False,
        disable_tqdm=True,
        report_to="none",
    )
    trainer = Trainer(
        Model(),
        settings,
        collate,
        ImageFolder(args.data / "train", shared.augmentation(args.size)),
        ImageFolder(args.data / "val", shared.centre(args.size)),
        callbacks=[Checkpoint()],
    )
    record = shared.Record()
    trainer.train(resume_from_checkpoint=str(args.out / "checkpoint-2") if args.resume else None)
    trainer.evaluate()
    record.save(args.out)
    # A thread of gloo that outlives Python aborts the process. They end with the group, which the trainer holds.
    del trainer
    gc.collect()
    shared.end_process_group()
