"""Lightning. It calls set_epoch, and keeps the loader's position in its checkpoints, without being asked.

python examples/train_lightning.py train.pack val.pack --devices 8 [--resume runs/last.ckpt]
"""

import argparse

import lightning
import torch
import torchvision
from lightning.pytorch.callbacks import ModelCheckpoint
from torch.nn.functional import cross_entropy

import seekless.torch
from seekless import transforms as T


class Classifier(lightning.LightningModule):
    def __init__(self, model, classes):
        super().__init__()
        self.network = torchvision.models.get_model(model, num_classes=classes)

    def training_step(self, batch):
        images, labels = batch
        return cross_entropy(self.network(images), labels)

    def validation_step(self, batch):
        images, labels = batch
        accuracy = (self.network(images).argmax(1) == labels).float().mean()
        self.log("val_accuracy", accuracy, batch_size=len(labels), sync_dist=True, prog_bar=True)

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), lr=0.01, momentum=0.9)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("train_pack")
    parser.add_argument("val_pack")
    parser.add_argument("--model", default="resnet18", help="a name from torchvision.models")
    parser.add_argument("--devices", type=int, default=1)
    parser.add_argument("--epochs", type=int, default=10)
    parser.add_argument("--batch-size", type=int, default=64, help="for each device")
    parser.add_argument("--size", type=int, default=224, help="of the crops, in pixels")
    parser.add_argument("--folder", default="runs", help="for checkpoints")
    parser.add_argument("--save-every", type=int, default=1000, metavar="STEPS")
    parser.add_argument("--resume", metavar="CHECKPOINT")
    args = parser.parse_args()

    to_float = [T.ToTensor(), T.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225])]
    augment = [T.RandomResizedCrop(args.size), T.RandomHorizontalFlip(), *to_float]
    centre = [T.Resize(args.size * 8 // 7), T.CenterCrop(args.size), *to_float]
    # Made before Lightning starts its processes. Each loader finds its rank when it is first used.
    train = seekless.torch.Loader(args.train_pack, args.batch_size, augment, shuffle=True)
    val = seekless.torch.Loader(args.val_pack, args.batch_size, centre, distributed=True)

    lightning.seed_everything(0)
    checkpoints = ModelCheckpoint(args.folder, every_n_train_steps=args.save_every, save_last=True)
    trainer = lightning.Trainer(devices=args.devices, max_epochs=args.epochs, callbacks=[checkpoints], logger=False)
    trainer.fit(Classifier(args.model, len(train.dataset.classes)), train, val, ckpt_path=args.resume)
    trainer.save_checkpoint(f"{args.folder}/final.ckpt")


if __name__ == "__main__":
    main()
