"""Lightning, which starts its second rank itself, and rebuilds the loaders around samplers of its own."""

from typing import Any

import lightning
import shared
import torch
from torch.utils.data import DataLoader
from torchvision.datasets import ImageFolder


class Module(lightning.LightningModule):
    def __init__(self) -> None:
        super().__init__()
        self.model = shared.Model()

    def train_dataloader(self) -> DataLoader:
        dataset = ImageFolder(args.data / "train", shared.augmentation(args.size))
        self.record = shared.Record()
        return DataLoader(dataset, args.batch_size, shuffle=True, num_workers=args.workers)

    def val_dataloader(self) -> DataLoader:
        dataset = ImageFolder(args.data / "val", shared.centre(args.size))
        return DataLoader(dataset, args.batch_size, num_workers=args.workers)

    def training_step(self, batch: Any) -> torch.Tensor:
        self.record.note_training(batch[1])
        return self.model(*batch)

    def validation_step(self, batch: Any) -> None:
        self.record.note_validation(*batch)

    def configure_optimizers(self) -> torch.optim.Optimizer:
        return torch.optim.SGD(self.parameters(), lr=0.01)


if __name__ == "__main__":
    args, module = shared.parse(), Module()
    quiet = dict.fromkeys(("logger", "enable_progress_bar", "enable_model_summary", "enable_checkpointing"), False)
    limits = {"max_epochs": 1, "limit_train_batches": args.steps, "num_sanity_val_steps": 0}
    lightning.Trainer(accelerator="cpu", devices=2, strategy="ddp", **limits, **quiet).fit(module)
    module.record.save(args.out)
