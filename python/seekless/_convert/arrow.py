"""Arrow's types and cells, and the features that Hugging Face notes in a schema. It imports neither library."""

import json
from typing import Any


def features(schema: Any) -> dict[str, Any]:
    try:
        return dict(json.loads(schema.metadata[b"huggingface"])["info"]["features"])
    except (KeyError, TypeError, ValueError, RecursionError):
        return {}


def class_names(feature: Any) -> list[str]:
    """Of a ClassLabel, or of a list of them in any of the forms that `datasets` has written."""
    while isinstance(feature, list) or (isinstance(feature, dict) and "feature" in feature):
        feature = next(iter(feature), None) if isinstance(feature, list) else feature["feature"]
    names = feature.get("names") if isinstance(feature, dict) and feature.get("_type") == "ClassLabel" else None
    return [str(name) for name in names or ()]


def member(feature: Any, name: str) -> Any:
    """The feature of a member of a struct, or of a list of structs."""
    feature = feature[0] if isinstance(feature, list) and feature else feature
    struct = feature.get("feature", feature) if isinstance(feature, dict) else None
    return struct.get(name) if isinstance(struct, dict) else None


def stored_type(column: Any) -> Any:
    kind = getattr(column, "storage_type", column)
    return kind.value_type if hasattr(kind, "index_type") else kind


def is_binary(kind: Any) -> bool:
    return "binary" in str(stored_type(kind)).split("<")[0]


def members(kind: Any) -> dict[str, Any]:
    """The types of a struct's members. Any other type has none."""
    return {each.name: each.type for each in kind} if str(kind).startswith("struct<") else {}


def holds_images(kind: Any) -> bool:
    return "bytes" in members(kind) or is_binary(kind)


def is_text(kind: Any) -> bool:
    return str(stored_type(kind)) in ("string", "large_string", "string_view")


def is_class(kind: Any) -> bool:
    return is_text(kind) or str(stored_type(kind)).startswith(("int", "uint", "bool"))


def innermost(kind: Any) -> Any:
    kind = stored_type(kind)
    return innermost(kind.value_type) if hasattr(kind, "value_type") else kind


def element_type(kind: Any) -> str:
    """NumPy's name for the numbers in a list of lists."""
    name = str(innermost(kind))
    return {"halffloat": "float16", "float": "float32", "double": "float64"}.get(name, name)


def pictures(column: Any) -> list[tuple[Any, str | None]]:
    """Each cell's bytes, which stay in Arrow's memory, and its path. Either may be None."""
    names = members(column.type)
    parts = dict(zip(names, column.flatten(), strict=True)) if names else {"bytes": column}
    stored = (getattr(cell, "value", cell) if cell.is_valid else None for cell in parts["bytes"])
    contents = [None if cell is None else memoryview(cell.as_buffer()).cast("B") for cell in stored]
    return list(zip(contents, parts["path"].to_pylist() if "path" in parts else [None] * len(column), strict=True))
