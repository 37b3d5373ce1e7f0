"""seekless.convert"""

import os
import warnings
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from seekless import _arguments
from seekless._convert import job
from seekless._convert.columns import Wanted
from seekless._convert.objects import open_object
from seekless._convert.parquet import is_parquet, open_parquet
from seekless._convert.values import Fields, parse_fields
from seekless._errors import UsageError
from seekless._fields import Field
from seekless._pack import Pack

if TYPE_CHECKING:
    from typing_extensions import Unpack


def _paths_of(source: Any) -> list[str]:
    """Empty unless the source is given as the command takes it."""
    sources = source if isinstance(source, list | tuple) else [source]
    if not all(isinstance(each, str | os.PathLike | Pack) for each in sources):
        return []
    packs = ([part.path for part in each.parts] if isinstance(each, Pack) else [each] for each in sources)
    return [os.fsdecode(job.encoded_path("a source", path)) for paths in packs for path in paths]


def convert(
    source: Any,
    pack: job.PathLike,
    *,
    classes: Iterable[str] | job.PathLike | None = None,
    fields: Fields | None = None,
    progress: bool = True,
    **options: "Unpack[job.Options]",
) -> job.ConvertResult:
    """Makes a pack, or with append=True adds to one. docs/reference/python-sources.md has the details.

    `source` is what pack-imagenet takes: a folder, an archive, a pack or a Parquet file, or a list of them. Or it is a
    dataset of torchvision or Hugging Face, or any iterable of (image, label) or of dicts. `fields` maps each field's
    name to its kind, or to "KIND=FROM". If bad samples are left out, it raises LeftOutError once the pack is
    written, unless skip_bad=True.
    """
    classes = job.checked_classes(classes)
    native = job.native_options(pack, classes, options)
    declared = parse_fields(fields)
    image, label, folder = (os.fsdecode(native[name]) for name in ("image_column", "label_column", "allow_folder"))
    wanted = Wanted(image, label, declared, folder)
    paths = _paths_of(source)
    if not paths:
        samples = open_object(source, wanted, classes if isinstance(classes, list) else ())
    elif all(map(is_parquet, paths)):
        samples = open_parquet(paths, wanted)
    elif any(map(is_parquet, paths)):
        raise UsageError("Parquet files cannot be packed with other sources. Pack them first, and then append the rest")
    else:
        samples = None
        for name, (field, _) in declared.items():
            if field != Field(field.kind):
                raise UsageError(
                    f"the field {name} gets its names, dtype and shape from the source. Give only its kind"
                )
        native["sources"] = [os.fsencode(path) for path in paths]
        native["fields"] = [
            [*map(os.fsencode, (name, field.kind, origin))] for name, (field, origin) in declared.items()
        ]
    if samples:
        native |= {"image_column": b"", "label_column": b""}
        samples.needs_exif_rotation &= options.get("exif_rotate") is None

    def notice(text: str) -> None:
        warnings.warn(text, stacklevel=5)

    result = job.run(samples, native, _arguments.flag("progress", progress), notice)
    job.report_left_out(result, native["skip_bad"])
    return result
