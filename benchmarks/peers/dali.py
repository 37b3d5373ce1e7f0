"""DALI on the CPU, from the files and from one TFRecord file. Its decoder does the crop, and decodes no more."""

import abc
import os
import struct
from pathlib import Path
from typing import Any

import numpy as np
from nvidia import dali
from nvidia.dali import fn, tfrecord, types

from .contender import CROP_SIDE, MEAN, RESIZE_SIDE, STD, Batches, Contender, Settings, round_up


def _transform(files: Any, name: str) -> Any:
    if name == "tiny":
        return fn.flip(fn.decoders.image(files), horizontal=fn.random.coin_flip())
    size = {"resize_x": CROP_SIDE, "resize_y": CROP_SIDE}
    if name == "eval":
        shape = fn.peek_image_shape(files, dtype=types.FLOAT)
        side = dali.math.min(shape[0], shape[1]) * (CROP_SIDE / RESIZE_SIDE)
        return fn.resize(fn.decoders.image_crop(files, crop_h=side, crop_w=side), **size)
    crops = fn.decoders.image_random_crop(files, random_area=[0.08, 1.0], random_aspect_ratio=[3 / 4, 4 / 3])
    images = fn.resize_crop_mirror(crops, mirror=fn.random.coin_flip(), **size)
    if name == "float":
        return fn.crop_mirror_normalize(images, mean=[255 * x for x in MEAN], std=[255 * x for x in STD])
    return images


class _Dali(Contender):
    version = f"DALI {dali.__version__}"

    @abc.abstractmethod
    def reader(self, **settings: Any) -> tuple[Any, Any]:
        """The encoded files and the labels."""

    def start(self, **settings: Any) -> None:
        self._settings = settings

    def read(self, images: int) -> tuple[int, Batches]:
        # A pipeline runs on across epochs, so each run has a new one. The clock starts straight after the first
        # batch: the shuffle buffer is full by then, and about as much is fetched ahead as at the last batch.
        settings = dict(self._settings)
        pipeline = dali.Pipeline(self.job.batch_size, settings.pop("num_threads"), device_id=None)
        with pipeline:
            files, labels = self.reader(**settings)
            pipeline.set_outputs(_transform(files, self.job.transform), labels)
        pipeline.build()
        pipeline.run()
        count = round_up(images, self.job.batch_size)
        return count, self._batches(pipeline, count // self.job.batch_size)

    @staticmethod
    def _batches(pipeline: Any, count: int) -> Batches:
        for _ in range(count):
            # No copy: these stay valid only until the next run().
            yield tuple(np.asarray(output.as_tensor()) for output in pipeline.run())
        pipeline._shutdown()


class DaliFiles(_Dali):
    def candidates(self) -> list[Settings]:
        # Mapped files are read by all the decoding threads at once, and unmapped ones by a single thread.
        choices = (True, False) if self.job.cold else (False,)
        return [{"num_threads": self.job.cores, "dont_use_mmap": choice} for choice in choices]

    def reader(self, **settings: Any) -> tuple[Any, Any]:
        paths, labels = map(list, zip(*self.samples, strict=True))
        return fn.readers.file(files=paths, labels=labels, shuffle_after_epoch=True, **settings)


class DaliTfrecord(_Dali):
    def convert(self) -> None:
        with self.job.path("dali.tfrecord").open("wb") as records, self.job.path("dali.index").open("w") as index:
            for path, label in self.samples:
                record = _record(Path(path).read_bytes(), label)
                print(records.tell(), len(record), file=index)
                records.write(record)

    def candidates(self) -> list[Settings]:
        # The default of 2 MiB a read costs a hard disk too many seeks.
        direct = {"use_o_direct": True, "dont_use_mmap": True, "chunk_mebibytes": 16}
        return [{"num_threads": self.job.cores, **(direct if self.job.cold else {})}]

    def reader(self, chunk_mebibytes: int = 2, **settings: Any) -> tuple[Any, Any]:
        os.environ["DALI_ODIRECT_CHUNK_SIZE"] = f"{chunk_mebibytes}M"
        features = {
            "image": tfrecord.FixedLenFeature((), tfrecord.string, ""),
            "label": tfrecord.FixedLenFeature([1], tfrecord.int64, -1),
        }
        path, index = str(self.job.path("dali.tfrecord")), str(self.job.path("dali.index"))
        example = fn.readers.tfrecord(path=path, index_path=index, features=features, random_shuffle=True, **settings)
        return example["image"], example["label"]


def _varint(value: int) -> bytes:
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _field(number: int, content: bytes) -> bytes:
    """A length-delimited field of a protocol buffer."""
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _record(image: bytes, label: int) -> bytes:
    """A tf.train.Example in TFRecord's framing, without needing TensorFlow. DALI ignores the two CRCs: they are 0."""
    bytes_list, int64_list = 1, 3
    features = b"".join(
        _field(1, _field(1, name) + _field(2, _field(kind, _field(1, value))))
        for name, kind, value in ((b"image", bytes_list, image), (b"label", int64_list, _varint(label)))
    )
    example = _field(1, features)
    return struct.pack("<QI", len(example), 0) + example + bytes(4)
