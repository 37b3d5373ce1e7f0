"""Masks, boxes and captions from RAM: Seekless against torchvision's v2 with DataLoader workers, on all cores.

python benchmarks/targets.py COCO --copies 40

COCO holds train2017 and annotations/instances_train2017.json and captions_train2017.json. The masks are drawn from the
annotations' polygons.
"""

import collections
import functools
import json
import shutil

import harness
import torch
from PIL import Image, ImageDraw
from torchvision import tv_tensors
from torchvision.transforms import v2

import seekless.torch

TO_FLOATS = [
    v2.ToImage(),
    v2.ToDtype(torch.float32, scale=True),
    v2.Normalize((0.485, 0.456, 0.406), (0.229, 0.224, 0.225)),
]
SEGMENTATION = v2.Compose([v2.RandomResizedCrop(512), v2.RandomHorizontalFlip(), *TO_FLOATS])
SSD = v2.Compose(
    [
        v2.RandomPhotometricDistort(),
        v2.RandomZoomOut((123, 117, 104)),
        v2.RandomIoUCrop(),
        v2.RandomHorizontalFlip(),
        v2.Resize((300, 300)),
        v2.SanitizeBoundingBoxes(),
        *TO_FLOATS,
    ]
)
CLIP = v2.Compose([v2.RandomResizedCrop(224, (0.9, 1)), *TO_FLOATS])


def by_image(file):
    annotations = collections.defaultdict(list)
    for annotation in json.loads(file.read_text())["annotations"]:
        annotations[annotation["image_id"]].append(annotation)
    return annotations


def write_source(coco, folder, copies):
    """Writes images, masks, captions and YOLO's boxes. Returns each copy's name, boxes and labels."""
    objects, captions = (by_image(coco / f"annotations/{kind}_train2017.json") for kind in ("instances", "captions"))
    samples = []
    for path in sorted((coco / "train2017").glob("*.jpg")):
        found = objects[int(path.stem)]
        with Image.open(path) as image:
            width, height = image.size
        mask = Image.new("L", (width, height))
        for each in found:
            for polygon in [] if each["iscrowd"] else each["segmentation"]:
                ImageDraw.Draw(mask).polygon(polygon, each["category_id"])
        boxes, labels = [each["bbox"] for each in found], [each["category_id"] for each in found]
        lines = [
            f"{label} {(x + w / 2) / width} {(y + h / 2) / height} {w / width} {h / height}\n"
            for label, (x, y, w, h) in zip(labels, boxes, strict=True)
        ]
        for copy in range(copies):
            name = folder / f"{path.stem}_{copy}"
            shutil.copyfile(path, f"{name}.jpg")
            mask.save(f"{name}.png")
            name.with_suffix(".boxes").write_text("".join(lines))
            name.with_suffix(".txt").write_text(captions[int(path.stem)][0]["caption"])
            samples.append((name, [(x, y, x + w, y + h) for x, y, w, h in boxes], labels))
    return samples


class Files(torch.utils.data.Dataset):
    def __init__(self, samples, transform, target):
        self.samples, self.transform, self.target = samples, transform, target

    def __len__(self):
        return len(self.samples)

    def __getitem__(self, index):
        name, boxes, labels = self.samples[index]
        image = Image.open(f"{name}.jpg").convert("RGB")
        if self.target == "mask":
            return self.transform(image, tv_tensors.Mask(Image.open(f"{name}.png")))
        boxes = tv_tensors.BoundingBoxes(torch.tensor(boxes).view(-1, 4), format="XYXY", canvas_size=image.size[::-1])
        return self.transform(image, {"boxes": boxes, "labels": torch.tensor(labels)})


def stack_images(samples):
    return torch.stack([image for image, _ in samples]), [target for _, target in samples]


def main():
    parser = harness.make_parser(__doc__, copies=40)
    parser.add_argument("--batch-size", type=int, default=16, help="(%(default)s)")
    args = parser.parse_args()
    cores = harness.cores()

    with harness.scratch_folder(args.ram) as ram:
        (ram / "files").mkdir()
        samples = write_source(args.folder, ram / "files", args.copies)
        fields = ["--field=mask:mask=*.png", "--field=boxes:boxes=*.boxes", "--field=caption:text=*.txt"]
        pack = harness.make_pack(ram / "files", ram / "coco.pack", "--images=*.jpg", *fields)

        def ours(transform, target):
            return seekless.torch.Loader(pack, args.batch_size, transform, target=target, shuffle=True, threads=cores)

        def theirs(transform, target, collate=None):
            options = {"num_workers": cores, "persistent_workers": True, "collate_fn": collate}
            return torch.utils.data.DataLoader(Files(samples, transform, target), args.batch_size, True, **options)

        for title, loaders in {
            "RandomResizedCrop(512), a flip and a mask": {
                "Seekless": ours(SEGMENTATION, "mask"),
                "torchvision": theirs(SEGMENTATION, "mask"),
            },
            "SSD's recipe with boxes": {
                "Seekless": ours(SSD, "boxes"),
                "torchvision": theirs(SSD, "boxes", stack_images),
            },
            "RandomResizedCrop(224)": {"with captions": ours(CLIP, "caption"), "without": ours(CLIP, None)},
        }.items():
            contenders = {who: functools.partial(harness.epoch_rate, loader) for who, loader in loaders.items()}
            harness.report(f"{title}, float32, from RAM, {cores} cores", harness.alternate(contenders, args.rounds))


if __name__ == "__main__":
    main()
