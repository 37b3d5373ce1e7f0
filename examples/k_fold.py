"""Five folds from a CSV, and a submission file, as in a Kaggle competition.

    pack-imagenet train train.pack --labels train.csv
    pack-imagenet test test.pack
    python examples/k_fold.py train.pack train.csv test.pack submission.csv

Training reads sequentially, because it shuffles. The unshuffled loaders keep the order of their rows. On a hard disk
they sweep their images into the cache first.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
import torch
import torchvision
from sklearn.model_selection import StratifiedKFold
from torch.utils.data import Subset
from torchvision import transforms as T

from seekless.torch import DataLoader, ImageFolder


@torch.no_grad()
def predict(model, dataset):
    model.eval()
    return torch.cat([model(images).softmax(1) for images, _ in DataLoader(dataset, 64)])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("train_pack", "table", "test_pack", "submission"):
        parser.add_argument(name)
    parser.add_argument("--model", default="resnet18", help="a name from torchvision.models")
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--size", type=int, default=224, help="of the crops, in pixels")
    args = parser.parse_args()

    centre = T.Compose([T.Resize(args.size * 8 // 7), T.CenterCrop(args.size), T.ToTensor()])
    train = ImageFolder(args.train_pack, T.Compose([T.RandomResizedCrop(args.size), T.ToTensor()]))
    held_out, test = ImageFolder(args.train_pack, centre), ImageFolder(args.test_pack, centre)

    # A row's number is not its image's index. The dataset's samples are aligned with pack.ids.
    table = pd.read_csv(args.table, dtype=str)
    indices = np.searchsorted(train.pack.ids, train.pack.ids_of(table["image"]))

    votes = 0
    for fold, (fit, check) in enumerate(StratifiedKFold(args.folds).split(table, table["label"])):
        model = torchvision.models.get_model(args.model, num_classes=len(train.classes))
        optimizer = torch.optim.AdamW(model.parameters())
        for images, labels in DataLoader(Subset(train, indices[fit]), 32, shuffle=True, drop_last=True):
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
        guesses = np.array(train.classes)[predict(model, Subset(held_out, indices[check])).argmax(1)]
        print(f"fold {fold}: {np.mean(guesses == table['label'].iloc[check]):.0%} of {len(check)} are right")
        votes += predict(model, test)

    names = [Path(path).stem for path, _ in test.samples]
    labels = np.array(train.classes)[votes.argmax(1)]
    pd.DataFrame({"image": names, "label": labels}).to_csv(args.submission, index=False)


if __name__ == "__main__":
    main()
