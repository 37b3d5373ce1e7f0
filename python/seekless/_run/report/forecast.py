"""What packing a loader's folders would take, and what it would give. The constants come from docs/benchmarks.md."""

import os
from pathlib import Path

from seekless._run.report import folders
from seekless._run.report.loaders import LoaderSum

_HARD_DISK_BYTES_A_SECOND = 150e6
_OTHER_DISK_BYTES_A_SECOND = 500e6
_MOST_HARD_DISK_FILES_A_SECOND = 400
_PACKED_BYTES_A_CORE_SECOND = 90e6
_PASSES_OF_PACKING = 3  # over the pack's disk: the records are written, read again, and written in their order
# How many times less CPU the native work takes. Only a JPEG can be decoded in part.
_JPEG_GAIN_IN_POOL, _JPEG_GAIN_IN_WORKERS, _OTHER_GAIN = 9, 6, 1.5
_LEAST_REPLACEABLE_SHARE_FOR_POOL = 0.95


class Forecast:
    """For a loader that has delivered samples from folders without a mirror."""

    def __init__(self, loader: LoaderSum, packs: Path) -> None:
        self._loader = loader
        figures = self._figures = loader.figures
        files_a_sample = max(1, round(figures.files / figures.samples))
        self._sample_bytes = figures.sized_bytes / figures.sized_files * files_a_sample
        counts = [folders.count_images(folder) for folder in loader.other_folders]
        self.bytes = sum(count[1] for count in counts if count)
        if None in counts:
            self.bytes = max(self.bytes, round(self._sample_bytes * (loader.first.length or figures.samples)))
        self.images = None if None in counts else sum(count[0] for count in counts if count)

        self._sample_seconds = (loader.waited_seconds + figures.step_seconds) / loader.timed_samples
        self._step_seconds = figures.step_seconds / loader.timed_samples
        files_a_second = files_a_sample * loader.processes / self._sample_seconds
        self.is_on_hard_disk = loader.verdict == "disk" and files_a_second < _MOST_HARD_DISK_FILES_A_SECOND
        present_rate = self._sample_bytes * loader.processes / self._sample_seconds
        self._source_rate = _HARD_DISK_BYTES_A_SECOND if self.is_on_hard_disk else _OTHER_DISK_BYTES_A_SECOND
        if loader.verdict != "disk":
            self._source_rate = max(self._source_rate, 10 * present_rate)
        self.shares_disk = os.stat(folders.nearest_existing(packs)).st_dev == os.stat(loader.other_folders[0]).st_dev

    def _pack_rate(self, shares_disk: bool) -> float:
        return self._source_rate if shares_disk else max(self._source_rate, _OTHER_DISK_BYTES_A_SECOND)

    def packing_seconds(self) -> float:
        cores = self._loader.first.cores * self._loader.processes
        reading = 1 / min(self._source_rate, _PACKED_BYTES_A_CORE_SECOND * cores)
        return self.bytes * (reading + _PASSES_OF_PACKING / self._pack_rate(self.shares_disk))

    def gain(self, shares_disk: bool) -> float:
        """How many times as fast the loop would be, with the packs on the files' disk or on a fast one."""
        loader, figures = self._loader, self._figures
        replaceable = figures.replaceable_seconds / ((figures.replaceable_seconds + figures.remaining_seconds) or 1)
        in_pool = loader.first.root is not None and replaceable > _LEAST_REPLACEABLE_SHARE_FOR_POOL
        jpeg_share = figures.sized_jpeg_bytes / (figures.sized_bytes or 1)
        jpeg_gain = _JPEG_GAIN_IN_POOL if in_pool else _JPEG_GAIN_IN_WORKERS
        native = jpeg_share / jpeg_gain + (1 - jpeg_share) / _OTHER_GAIN
        making = self._making_seconds(native if in_pool else 1 - replaceable + replaceable * native, in_pool)
        if loader.verdict == "cpu":  # whatever else slows the makers now, such as other programs, will go on doing so
            making *= max(1, self._sample_seconds / self._making_seconds(1, in_pool=False))
        reading = self._sample_bytes * loader.processes / self._pack_rate(shares_disk)
        return max(1, self._sample_seconds / max(self._step_seconds, making, reading))

    def _making_seconds(self, share_of_work: float, in_pool: bool) -> float:
        """The time from one sample to the next that the CPU allows, if only this share of its work remains."""
        loader, figures, workers = self._loader, self._figures, self._loader.first.workers
        if not figures.observed_samples:
            return self._sample_seconds * share_of_work
        cpu = figures.maker_cpu_seconds / figures.observed_samples * share_of_work
        asleep = loader.blocked_seconds / figures.observed_samples * (loader.verdict == "cpu")
        trainer_cpu = min(self._step_seconds, figures.trainer_cpu_seconds / figures.observed_samples)
        on_all_cores = (cpu + trainer_cpu) / loader.first.cores
        if in_pool and not asleep:
            return on_all_cores
        return max(on_all_cores, (cpu + asleep) / workers if workers else cpu + asleep + self._step_seconds)
