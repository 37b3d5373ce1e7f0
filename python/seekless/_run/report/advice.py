"""The report's sentences."""

import math
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from seekless._run.mirror import packs_folder
from seekless._run.report import folders
from seekless._run.report.forecast import Forecast
from seekless._run.report.loaders import LoaderSum
from seekless._run.settings import Settings
from seekless._run.words import counted, duration, quoted, size

_LIMITS = {"disk": "The disk", "cpu": "The CPU", "trainer": "The trainer itself"}
_NOTABLE_GAIN = 1.15
_NOTABLE_START_SHARE = 0.2
_MOST_NAMED = 5


def name_of(folder: str, settings: Settings) -> str:
    """As it would be written in the command."""
    is_near = Path(folder).is_relative_to(settings.working_folder)
    name = os.path.relpath(folder, settings.working_folder) if is_near else folder
    return f"./{name}" if name.startswith("-") else name


def _listed(names: list[str]) -> str:
    return ", ".join(names[:_MOST_NAMED]) + f" and {len(names) - _MOST_NAMED} more" * (len(names) > _MOST_NAMED)


def heading(loader: LoaderSum) -> str:
    first = loader.first
    samples = "" if first.length is None else f" of {counted(first.length, 'sample')}"
    ranks = f", on {loader.processes} ranks" * (loader.processes > 1)
    return f"{first.dataset}{samples}, {counted(first.workers, 'worker')}{ranks}"


def on_speed(loader: LoaderSum) -> Iterator[str]:
    figures = loader.figures
    seconds = figures.start_seconds + figures.wait_seconds + figures.step_seconds
    rate = figures.samples * loader.processes / (seconds or 1)
    yield (
        f"It gave {counted(figures.samples, 'sample')}, {rate:,.0f} a second. The trainer waited for it "
        f"{loader.wait_share:.0%} of the time. {_LIMITS[loader.verdict]} is the limit."
    )
    workers, idle = loader.first.workers, math.floor(loader.idle_cores + 0.25)
    if loader.verdict == "trainer":
        yield (
            "More workers will not help." if workers or loader.wait_share < 0.05 else "One worker would hide that wait."
        )
    elif loader.verdict == "disk":
        yield "It is read in long runs already." if figures.sequential_samples else "It seeks for each file."
    elif figures.pool_samples:
        yield "It uses all cores, whatever num_workers is."
    elif idle >= 1:
        cores = "1 core is" if idle == 1 else f"{idle} cores are"
        where = " for each rank" * (loader.processes > 1)
        yield f"Raise num_workers from {workers} to {max(1, workers) + idle}, since {cores} idle{where}."
    elif loader.figures.observed_seconds:
        yield "No core is idle, so more workers will not help."
    start = figures.start_seconds / (figures.epochs or 1)
    if figures.start_seconds > _NOTABLE_START_SHARE * seconds and start >= 1:
        yield f"Apart from that, each epoch took {duration(start)} to start."


def on_ranks(loader: LoaderSum, forecast: Forecast | None, settings: Settings) -> Iterator[str]:
    first = loader.first
    is_on_several = loader.processes > 1 or (first.ranks > 1 and settings.rank is not None)
    if not is_on_several or not first.length or (first.samples_per_epoch or 0) < 0.9 * first.length:
        return
    # The script may have given each rank a dataset that holds only its share.
    if (
        forecast is None
        or forecast.images is None
        or not math.isclose(first.length * first.ranks, forecast.images, rel_tol=0.05)
    ):
        yield "Every rank reads the whole dataset, so more ranks will not shorten the epoch."
        yield "To divide it among them, give the loader a DistributedSampler."


def on_packs(loader: LoaderSum) -> Iterator[str]:
    figures = loader.figures
    if figures.mirrored_folders:
        order = "in long runs" if figures.sequential_samples * 2 > figures.samples else "one by one"
        mirrors = _listed([*map(quoted, figures.mirrored_folders)])
        yield f"{loader.from_pack:,} of the samples came from the mirror of {mirrors}, {order}."
    for place, steps in (("natively", loader.native), ("in Python", figures.python)):
        if steps:
            yield f"These ran {place}: {', '.join(steps)}."


def reasons(loader: LoaderSum, settings: Settings) -> list[str]:
    """Why it is not, or not wholly, served from packs."""
    figures = loader.figures
    found = list(figures.reasons)
    if figures.files_from_pack and not figures.from_pack and not found:
        found.append("Nothing reads ahead for it, because its dataset cannot be asked which file an index stands for.")
    if figures.files_out_of_date:
        found.append(
            "Some of its files are new or changed, or Seekless does not decode them. Those came from the folder."
        )
    if settings.data and loader.other_folders:
        found.append(
            f"There is no mirror of {_listed([quoted(name_of(each, settings)) for each in loader.other_folders])}."
        )
    if not figures.files and not figures.mirrored_folders:
        found.append(
            "It opens no image file through PIL.Image.open, cv2.imread or torchvision.io, so --data cannot feed it."
        )
    return found


def on_packing(loader: LoaderSum, forecast: Forecast, settings: Settings) -> Iterator[str]:
    names = _listed([quoted(name_of(folder, settings)) for folder in loader.other_folders])
    cost = f"{size(forecast.bytes)} and {duration(forecast.packing_seconds())}"
    yield f"It reads {names}. Packing that would take about {cost}, once."
    gain, on_hard_disk = forecast.gain(forecast.shares_disk), forecast.gain(shares_disk=True)
    if gain < _NOTABLE_GAIN:
        yield "It would be no faster from a pack."
    elif forecast.is_on_hard_disk and gain > _NOTABLE_GAIN * on_hard_disk:
        yield f"From a pack on a fast disk, expect it to be about {_times(gain)}."
        yield f"With --packs on the same disk as the files, expect {_times(on_hard_disk)}."
    else:
        yield f"From a pack, expect it to be about {_times(gain)}."


def _times(gain: float) -> str:
    return f"{gain:.{int(gain < 10)}f} times as fast"


def is_worth_packing(forecast: Forecast) -> bool:
    return forecast.gain(forecast.shares_disk) >= _NOTABLE_GAIN


def packs_with_room(settings: Settings, needed_bytes: float, beside: str) -> str | None:
    """What to give as --packs. The home folder is often small."""
    usual = folders.nearest_existing(packs_folder(None))
    if settings.packs or shutil.disk_usage(usual).free > 1.1 * needed_bytes:
        return settings.packs
    above = os.path.dirname(beside)
    has_room = os.access(above, os.W_OK) and shutil.disk_usage(above).free > 1.1 * needed_bytes
    return name_of(os.path.join(above, ".seekless-mirrors"), settings) if has_room else "A_FOLDER_WITH_ROOM"


def command_to_paste(settings: Settings, new_folders: list[str], packs: str | None) -> str:
    data = [*settings.data, *(name_of(folder, settings) for folder in new_folders)]
    if not settings.command:
        return f"seekless.torch.install(data={data!r}{f', packs={packs!r}' if packs else ''})"
    options = [*(("--data", folder) for folder in data), ("--packs", packs), ("--cache-dir", settings.cache_dir)]
    words = [word for flag, value in options if value for word in (flag, value)]
    return " ".join(map(quoted, ["seekless", "run", *words, "--", *settings.command]))
