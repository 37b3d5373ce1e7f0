"""Does a pretrained network predict from our batches what it predicts from torchvision's?

    python benchmarks/agreement.py IMAGENET_FOLDER [--classes FILE]

The folder is an ImageFolder of ImageNet images. It is packed as it is and at each --max-short-side. With --classes, the
1,000 class ids in label order, accuracy is shown too. The weights come from huggingface.co.
"""

import argparse
import subprocess
import tempfile
from pathlib import Path

import timm
import torch
from torchvision import datasets, transforms

import seekless.torch

BATCH_SIZE = 50
TRANSFORM = transforms.Compose(
    [
        transforms.Resize(256),
        transforms.CenterCrop(224),
        transforms.ToTensor(),
        transforms.Normalize([0.485, 0.456, 0.406], [0.229, 0.224, 0.225]),
    ]
)


@torch.inference_mode()
def predict(model, loader):
    return torch.cat([model(images) for images, _ in loader])


def predict_from_pack(model, folder, options):
    """The logits in ImageFolder's order, and the pack's size in bytes."""
    with tempfile.TemporaryDirectory() as scratch:
        pack = Path(scratch) / "images.pack"
        subprocess.run(["pack-imagenet", folder, pack, "--quiet", *options], check=True)
        loader = seekless.torch.Loader(pack, BATCH_SIZE, TRANSFORM)
        by_id = torch.as_tensor(loader.order()).argsort()
        return predict(model, loader)[by_id], sum(file.stat().st_size for file in pack.iterdir())


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--classes", type=Path)
    parser.add_argument("--model", default="resnet18.a1_in1k")
    parser.add_argument("--max-short-side", type=int, nargs="*", default=[384, 256])
    args = parser.parse_args()

    model = timm.create_model(args.model, pretrained=True).eval()
    dataset = datasets.ImageFolder(args.folder, TRANSFORM)
    reference = predict(model, torch.utils.data.DataLoader(dataset, BATCH_SIZE))
    truth = None
    if args.classes:
        class_ids = [line.split()[0] for line in args.classes.read_text().splitlines() if line.strip()]
        truth = torch.tensor([class_ids.index(dataset.classes[target]) for target in dataset.targets])

    def show(name, logits, size):
        same = (logits.argmax(1) == reference.argmax(1)).sum()
        right = "" if truth is None else int((logits.argmax(1) == truth).sum())
        difference = (logits - reference).abs().max()
        print(f"| {name} | {size / len(dataset) / 1000:.0f} | {same} | {right} | {difference:.2g} |", flush=True)

    print(f"{args.model} on {len(dataset)} images\n")
    print("| Batches from | KB an image | Same class as torchvision | Right | Largest logit difference |")
    print("| --- | --- | --- | --- | --- |")
    show("torchvision", reference, sum(Path(path).stat().st_size for path, _ in dataset.samples))
    show("a pack", *predict_from_pack(model, args.folder, []))
    for side in args.max_short_side:
        show(f"--max-short-side {side}", *predict_from_pack(model, args.folder, ["--max-short-side", str(side)]))


if __name__ == "__main__":
    main()
