"""Checks that includes and imports point only the way that docs/architecture.md says."""

import ast
import graphlib
import re
import sys
from collections import defaultdict
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
# Each may also use itself and the public headers.
MAY_USE = {
    "include": set(),
    "system": set(),
    "format": {"system"},
    "image": set(),
    "converter": {"system", "format", "image"},
    "maintain": {"system", "format", "image", "converter"},
    "reader": {"system", "format", "image"},
    "tools": set(),
    "python": set(),
}


def includes(root):
    for room in MAY_USE:
        for path in sorted((root / room).rglob("*")):
            if path.suffix in (".cc", ".h", ".cu"):
                for target in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE):
                    yield path.relative_to(root), Path(target)


def imports(root):
    def module_of(path):
        return ".".join(path.relative_to(root / "python").with_suffix("").parts).removesuffix(".__init__")

    modules = {module_of(path): path for path in (root / "python/seekless").rglob("*.py")}
    for module, path in modules.items():
        package = module.split(".") + ["__init__"] * (path.name == "__init__.py")
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from ((module, alias.name) for alias in node.names if alias.name in modules)
            elif isinstance(node, ast.ImportFrom):
                base = ".".join((package[: -node.level] if node.level else []) + ([node.module] if node.module else []))
                for name in (f"{base}.{alias.name}" for alias in node.names):
                    if not name.startswith("seekless._native"):
                        yield module, name if name in modules else base


def faults(root):
    graph = defaultdict(set)  # of the folders inside each room, and of Python's modules
    for source, target in includes(root):
        room, used = source.parts[0], target.parts[0]
        if used in MAY_USE and used != room and used not in MAY_USE[room]:
            yield f"{source} includes {target}, but {room}/ may not use {used}/"
        if len(source.parts) > 2 and len(target.parts) > 2 and source.parts[:2] != target.parts[:2]:
            graph[str(Path(*source.parts[:2]))].add(str(Path(*target.parts[:2])))
    for module, imported in imports(root):
        graph[module].add(imported)
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError as error:
        yield "these use each other in a circle: " + " <- ".join(error.args[1])


if __name__ == "__main__":
    sys.exit("\n".join(faults(Path(sys.argv[1]) if sys.argv[1:] else ROOT)) or 0)
