"""Samples on their way into a pack."""

import dataclasses
import operator
import os
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

from seekless._convert.pictures import MAX_FILE_BYTES, BadValueError, Picture, to_picture
from seekless._convert.values import Encoder, Value
from seekless._errors import UsageError
from seekless._fields import Field

# As in converter/source/limits.h and whole_samples.h.
_MAX_PATH_BYTES = 4096
_MAX_UNNAMED_CLASSES = 1_000_000


@dataclasses.dataclass(slots=True)
class NewSample:
    image: Picture = b""
    label: int = -1
    class_name: str = ""  # in place of the label
    path: str = ""
    values: Sequence[Value] = ()
    problem: str = ""  # why it is left out

    def count_bytes(self) -> int:
        return sum(len(each) if isinstance(each, bytes) else each.nbytes for each in (self.image, *self.values))


@dataclasses.dataclass
class Source:
    """As SourceInfo in seekless/source.h. `read` gives the samples from a number on, which is 0 without a `version`."""

    name: str
    read: Callable[[int], Iterator[NewSample]]
    fields: Mapping[str, Field]
    classes: Sequence[str] = ()
    version: str = ""
    bytes: int = 0
    image_column: str = ""
    label_column: str = ""
    notes: list[str] = dataclasses.field(default_factory=list)  # it may add more while it is read
    needs_exif_rotation: bool = False
    expect: Callable[[list[str]], None] = lambda classes: None  # as SampleSource::Expect


class SampleMaker:
    """Checks what a caller gives. A mistake in the program raises UsageError, and a bad value leaves its sample out."""

    def __init__(self, fields: Mapping[str, Field], classes: Sequence[str] = (), may_grow: bool = False) -> None:
        """With `may_grow`, the classes are those of a pack that is appended to, which takes new names too."""
        self._encoders = {name: Encoder(name, field) for name, field in fields.items()}
        self._classes = () if may_grow and list(classes) == [*map(str, range(len(classes)))] else classes
        self._class_names = Counter(unicodedata.normalize("NFC", name) for name in classes)
        self._is_listed = bool(classes) and not may_grow

    def __call__(self, image: Any, label: Any, path: Any, values: Mapping[str, Any]) -> NewSample:
        sample = NewSample()
        self._set_class(sample, label)
        if path is None and isinstance(image, str | os.PathLike):
            path = name_in_pack(os.fspath(image), sample.class_name)
        if not isinstance(path, str | bytes | os.PathLike | None):
            raise UsageError(f"a path must be a str, not {path!r}")
        sample.path = os.fsdecode(path or "")
        folder = self._classes[sample.label] if self._classes and sample.label >= 0 else sample.class_name
        if len((sample.path or f"{folder}/0123456789abcdef.webp").encode(errors="surrogatepass")) > _MAX_PATH_BYTES:
            raise UsageError(f"the path {(sample.path or folder)[:80]!r}... is over the limit of 4,096 bytes")
        if values.keys() != self._encoders.keys():
            raise UsageError(f"it has the fields {sorted(values)}, but those declared are {sorted(self._encoders)}")
        where = ""
        try:
            if image is None:
                raise BadValueError("it has no image")
            sample.image = to_picture(image)
            encoded = []
            for name, encode in self._encoders.items():
                where = f"field {name}: "
                encoded.append(encode(values[name]))
            sample.values = encoded
        except BadValueError as error:
            sample.problem = f"{where}{error}"
        except UsageError as error:
            raise UsageError(f"{where}{error}") from None
        if sample.count_bytes() > MAX_FILE_BYTES:
            return dataclasses.replace(sample, image=b"", values=(), problem="it is over the limit of 512 MiB")
        return sample

    def _set_class(self, sample: NewSample, label: Any) -> None:
        if isinstance(label, str):
            namesakes = self._class_names[unicodedata.normalize("NFC", label)]
            if not label or (self._is_listed and not namesakes):
                raise UsageError(f"the class {label!r} is not among the classes" if label else "its class has no name")
            if namesakes > 1:
                raise UsageError(f"several classes are called {label!r}. Give the label as a number")
            sample.class_name = label
        elif label is not None:
            try:
                sample.label = operator.index(label.item() if getattr(label, "shape", None) == () else label)
            except TypeError:
                raise UsageError(
                    f"a label must be a whole number or a class's name, not {repr(label)[:80]}. Declare other targets "
                    "in fields"
                ) from None
            limit = len(self._classes) or _MAX_UNNAMED_CLASSES
            if not -1 <= sample.label < limit:
                raise UsageError(f"the label {sample.label} is not from 0 to {limit - 1}, or -1 for none")


def name_in_pack(path: str, class_name: str) -> str:
    """An absolute path says where a machine kept the file. Its name stays, and its folder if that is its class."""
    if not os.path.isabs(path) and "://" not in path:
        return path
    folder, name = os.path.split(path.split("::")[0])
    return f"{class_name}/{name}" if class_name and os.path.basename(folder) == class_name else name
