"""Makes a conda-forge environment with py-rattler, on a machine that has no micromamba, mamba or conda."""

import argparse
import asyncio
from pathlib import Path

import rattler


async def create(folder: Path, packages: list[str]) -> None:
    specs = [rattler.MatchSpec(package, strict=False) for package in packages]  # as conda reads them
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, folder, show_progress=False)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("packages", nargs="+")
    args = parser.parse_args()
    asyncio.run(create(args.folder, args.packages))
