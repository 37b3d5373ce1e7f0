"""Five folds from a CSV, and a submission file, as in a Kaggle competition.

    pack-imagenet train train.pack
    pack-imagenet test test.pack
    python examples/k_fold.py train.pack train.csv test.pack submission.csv

The dataset is the script's own, and reads its labels from the table. It opens each image with pack.open where it would
call Image.open. The loader learns which file each row stands for, and reads ahead in long runs.
"""

import argparse
from pathlib import Path

import albumentations as A
import numpy as np
import pandas as pd
import torch
import torchvision
from albumentations.pytorch import ToTensorV2
from sklearn.model_selection import StratifiedKFold

import seekless
from seekless.torch import DataLoader


class Photographs(torch.utils.data.Dataset):
    def __init__(self, pack, table, transform):
        self.pack, self.table, self.transform = pack, table.reset_index(drop=True), transform

    def __len__(self):
        return len(self.table)

    def __getitem__(self, index):
        image = self.pack.open(f"{self.table.at[index, 'image']}.jpg").convert("RGB")
        return self.transform(image=np.array(image))["image"], self.table.at[index, "target"]


@torch.no_grad()
def predict(model, dataset):
    model.eval()
    return torch.cat([model(images).softmax(1) for images, _ in DataLoader(dataset, 64, num_workers=2)])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    for name in ("train_pack", "table", "test_pack", "submission"):
        parser.add_argument(name)
    parser.add_argument("--model", default="resnet18", help="a name from torchvision.models")
    parser.add_argument("--folds", type=int, default=5)
    parser.add_argument("--size", type=int, default=224, help="of the crops, in pixels")
    args = parser.parse_args()

    to_tensor = [A.Normalize(), ToTensorV2()]
    augment = A.Compose([A.RandomResizedCrop((args.size, args.size)), A.HorizontalFlip(), *to_tensor])
    centre = A.Compose([A.SmallestMaxSize(args.size * 8 // 7), A.CenterCrop(args.size, args.size), *to_tensor])
    train_pack, test_pack = seekless.Pack(args.train_pack), seekless.Pack(args.test_pack)
    table = pd.read_csv(args.table, dtype=str)
    table["target"], classes = pd.factorize(table["label"], sort=True)
    test = pd.DataFrame({"image": [Path(path).stem for path in test_pack.paths], "target": -1})

    votes = 0
    for fold, (fit, check) in enumerate(StratifiedKFold(args.folds).split(table, table["target"])):
        model = torchvision.models.get_model(args.model, num_classes=len(classes))
        optimizer = torch.optim.AdamW(model.parameters())
        loader = DataLoader(Photographs(train_pack, table.iloc[fit], augment), 32, True, num_workers=2, drop_last=True)
        for images, labels in loader:
            optimizer.zero_grad()
            torch.nn.functional.cross_entropy(model(images), labels).backward()
            optimizer.step()
        guesses = predict(model, Photographs(train_pack, table.iloc[check], centre)).argmax(1).numpy()
        right = np.mean(guesses == table["target"].iloc[check])
        print(f"fold {fold}: {right:.0%} of {len(check)} are right, and the reading was in {loader.stats()['reading']}")
        votes += predict(model, Photographs(test_pack, test, centre))

    test["label"] = classes[votes.argmax(1).numpy()]
    test[["image", "label"]].to_csv(args.submission, index=False)


if __name__ == "__main__":
    main()
