"""What pack-imagenet --max-short-side costs a pretrained classifier, with Resize(256) and CenterCrop(224).

The folder's classes are ImageNet's WordNet ids. Agreement is the share of images whose top class stays the same.
"""

import argparse
from pathlib import Path

import harness
import timm
import torch

import seekless
from seekless import transforms

SETTINGS = ((), ("--max-short-side", "256"), ("--max-short-side", "256", "--quality", "75"))


def predict(model: torch.nn.Module, pack: Path) -> tuple[torch.Tensor, torch.Tensor]:
    """The top class and the label of each image, by id."""
    transform = [
        transforms.Resize(256),
        transforms.CenterCrop(224),
        transforms.ToTensor(),
        transforms.Normalize(timm.data.IMAGENET_DEFAULT_MEAN, timm.data.IMAGENET_DEFAULT_STD),
    ]
    with torch.inference_mode():
        batches = [
            (model(torch.from_numpy(images)).argmax(1), torch.from_numpy(labels))
            for images, labels in seekless.Loader(pack, batch_size=16, transform=transform)
        ]
    return torch.cat([batch[0] for batch in batches]), torch.cat([batch[1] for batch in batches])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="an ImageFolder")
    parser.add_argument("classes", help="the 1,000 WordNet ids, in label order")
    parser.add_argument("--model", default="resnet18.a1_in1k", help="of timm (%(default)s)")
    arguments = parser.parse_args()
    model = timm.create_model(arguments.model, pretrained=True).eval()
    original = None
    for options in SETTINGS:
        with harness.scratch_folder(None) as scratch:
            pack = harness.make_pack(
                arguments.folder, scratch / "pack", "--keep-order", "--classes", arguments.classes, *options
            )
            top, labels = predict(model, pack)
            kilobytes = harness.pack_bytes(pack) / len(top) / 1000
        original = top if original is None else original
        accuracy, agreement = ((top == other).float().mean() for other in (labels, original))
        name = " ".join(options) or "original files"
        print(f"{name:<36} {kilobytes:6.1f} KB an image, top-1 {accuracy:.2%}, agreement {agreement:.2%}", flush=True)


if __name__ == "__main__":
    main()
