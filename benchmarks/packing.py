"""How fast pack-imagenet is, and how fast a downscaled pack reads.

ram      packing in RAM, against Pillow merely decoding the same files on the same cores
disk     source and pack on one cold simulated hard disk, with peak memory and page-cache use
masks    from that disk, bytes a second with a mask for each image in a second folder, against the images alone;
         then an epoch of them
resized  an epoch of a --max-short-side 256 pack, from that disk and from RAM
"""

import ctypes
import mmap
import multiprocessing
import os
import shutil
import subprocess
import time
from pathlib import Path

import harness
from PIL import Image
from simulated_disk import SimulatedDisk, sequential_rate

MIB = 1 << 20
PARTS = ("ram", "disk", "masks", "resized")
SMALL_MACHINE = ("--memory", "512MiB", "--shard-size", "128MiB")


def files_below(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


def decode(path: Path) -> None:
    with Image.open(path) as image:
        image.load()


def from_ram(source: Path, ram: Path, rounds: int) -> None:
    files = files_below(source)

    def pack() -> float:
        start = time.perf_counter()
        harness.make_pack(source, ram / "pack")
        seconds = time.perf_counter() - start
        shutil.rmtree(ram / "pack")
        return len(files) / seconds

    def pillow() -> float:
        with multiprocessing.Pool(harness.cores()) as pool:
            start = time.perf_counter()
            pool.map(decode, files, chunksize=32)
            return len(files) / (time.perf_counter() - start)

    rates = harness.alternate({"pack-imagenet": pack, "Pillow, decoding only": pillow}, rounds, warm_up=False)
    harness.report(f"Packing {len(files):,} images in RAM, on {harness.cores()} cores", rates)


def cached_bytes(path: Path) -> int:
    """How much of a file is in the page cache."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY) as view:
        pages = ctypes.create_string_buffer(-(-len(view) // mmap.PAGESIZE))
        address = ctypes.c_void_p(ctypes.addressof(ctypes.c_char.from_buffer(view)))
        if ctypes.CDLL(None).mincore(address, ctypes.c_size_t(len(view)), pages) != 0:
            raise RuntimeError("mincore failed")
        return sum(page & 1 for page in pages.raw) * mmap.PAGESIZE


def space_and_cache(pack: Path) -> tuple[int, int]:
    space = cache = 0
    for folder, _, names in os.walk(pack):
        for path in (Path(folder, name) for name in names):
            try:
                space += path.stat().st_blocks * 512
                cache += cached_bytes(path)
            except (FileNotFoundError, ValueError):  # it has just been renamed, or is empty
                continue
    return space, cache


def from_disk(disk: SimulatedDisk, source: Path, images: int) -> None:
    pack = disk.path / "pack"
    disk.slow()
    peak_space = peak_cache = 0
    start = time.perf_counter()
    process = subprocess.Popen(["pack-imagenet", source, pack, "--quiet", *SMALL_MACHINE])
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        space, cache = space_and_cache(pack)
        peak_space, peak_cache = max(peak_space, space), max(peak_cache, cache)
        time.sleep(0.2)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(ended[1])
    if process.returncode != 0:
        raise SystemExit("pack-imagenet failed")
    counters, size = disk.counters(), harness.pack_bytes(pack)
    print(f"Packing {source.name} on one cold hard disk, with {' '.join(SMALL_MACHINE)}")
    print(f"  {images / seconds:,.0f} images/s: {counters.bytes / size:.2f} passes and {counters.seeks:,} seeks")
    print(f"  peak memory {ended[2].ru_maxrss / 1024:.0f} MiB, and {peak_cache / MIB:.0f} MiB in the page cache")
    print(f"  peak space {(peak_space - size) / MIB:.0f} MiB beyond the pack's {size / MIB:,.0f} MiB")
    print(f"  the pack then reads at {sequential_rate(pack, 512 * MIB) / 1e6:.0f} MB/s", flush=True)
    disk.fast()
    shutil.rmtree(pack)


def write_mask(image_path: Path, mask_path: Path) -> None:
    """A palette PNG with a few smooth regions, as a segmentation has."""
    with Image.open(image_path) as image:
        regions = image.convert("L").resize((8, 8)).resize(image.size, Image.Resampling.BICUBIC)
    mask_path.parent.mkdir(parents=True, exist_ok=True)
    regions.point(lambda level: level // 32).convert("P").save(mask_path)


def with_masks(disk: SimulatedDisk, source: Path, rounds: int) -> None:
    folder, pack, kept = disk.path / "pairs", disk.path / "pack", disk.path / "pairs.pack"
    images = files_below(shutil.copytree(source, folder / "images"))
    masks = [folder / "masks" / f"{path.relative_to(folder / 'images')}.png" for path in images]
    with multiprocessing.Pool(harness.cores()) as pool:
        pool.starmap(write_mask, zip(images, masks, strict=True), chunksize=32)

    def megabytes_a_second(files: list[Path], root: Path, *options: str) -> float:
        megabytes = sum(file.stat().st_size for file in files) / 1e6
        disk.slow()
        start = time.perf_counter()
        harness.make_pack(root, pack, *SMALL_MACHINE, *options)
        seconds = time.perf_counter() - start
        disk.fast()
        if options:
            shutil.rmtree(kept, ignore_errors=True)
            pack.rename(kept)
        else:
            shutil.rmtree(pack)
        return megabytes / seconds

    def reading() -> float:
        import seekless
        from seekless import transforms

        disk.slow()
        transform = [transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip()]
        loader = seekless.Loader(
            kept, 64, transform, target="mask", shuffle=True, window_bytes=128 * MIB, cache_bytes=0
        )
        return harness.epoch_rate(loader) / len(images) * harness.pack_bytes(kept) / 1e6

    def sequential() -> float:
        disk.slow()
        return sequential_rate(kept) / 1e6

    paired = ("--images", "images/*", "--field", "mask:mask=masks/*.png")
    contenders = {
        "images alone": lambda: megabytes_a_second(images, folder / "images"),
        "with masks": lambda: megabytes_a_second(images + masks, folder, *paired),
    }
    harness.report("Packing on one cold hard disk", harness.alternate(contenders, rounds, False), "MB/s")
    contenders = {"an epoch with masks": reading, "sequential": sequential}
    harness.report("Reading that pack", harness.alternate(contenders, rounds, False), "MB/s")
    disk.fast()
    shutil.rmtree(folder)
    shutil.rmtree(kept)


def read_resized(disk: SimulatedDisk, source: Path, ram: Path, images: int, rounds: int) -> None:
    import seekless
    from seekless import transforms

    on_disk = harness.make_pack(source, disk.path / "resized", "--max-short-side", "256")
    in_ram = shutil.copytree(on_disk, ram / "resized")
    transform = [transforms.RandomResizedCrop(224), transforms.RandomHorizontalFlip()]

    def epoch(pack: Path, window_bytes: int) -> float:
        if pack == on_disk:
            disk.slow()
        return harness.epoch_rate(seekless.Loader(pack, 256, transform, shuffle=True, window_bytes=window_bytes))

    contenders = {
        "cold hard disk, 128 MiB window": lambda: epoch(on_disk, 128 * MIB),
        # A window that holds the whole pack is filled before the first batch, so reading and decoding do not overlap.
        "cold hard disk, 1 GiB window": lambda: epoch(on_disk, 1024 * MIB),
        "RAM": lambda: epoch(in_ram, 1024 * MIB),
    }
    rates = harness.alternate(contenders, rounds, False)
    kilobytes = harness.pack_bytes(in_ram) / images / 1000
    harness.report(f"An epoch at --max-short-side 256, {kilobytes:.1f} KB an image", rates)


def main() -> None:
    parser = harness.make_parser(__doc__, copies=30)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--tar", action="store_true", help="also pack a tar of the images on the disk")
    arguments = parser.parse_args()
    with harness.scratch_folder(arguments.ram) as ram, harness.scratch_folder(arguments.scratch) as scratch:
        source = harness.copy_dataset(arguments.folder, ram / "images", arguments.copies)
        files = files_below(source)
        if "ram" in arguments.only:
            from_ram(source, ram, arguments.rounds)
        if set(arguments.only) == {"ram"}:
            return
        with SimulatedDisk(scratch, 3 + 4 * sum(file.stat().st_size for file in files) // 2**30) as disk:
            if "disk" in arguments.only:
                from_disk(disk, shutil.copytree(source, disk.path / "images"), len(files))
            if "disk" in arguments.only and arguments.tar:
                subprocess.run(["tar", "-cf", disk.path / "images.tar", "-C", source, "."], check=True)
                from_disk(disk, disk.path / "images.tar", len(files))
            if "masks" in arguments.only:
                with_masks(disk, source, arguments.rounds)
            if "resized" in arguments.only:
                read_resized(disk, source, ram, len(files), arguments.rounds)


if __name__ == "__main__":
    main()
