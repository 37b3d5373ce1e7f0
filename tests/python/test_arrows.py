"""The check of the layout fails where it should."""

import sys

import pytest
from packing import write_folder


@pytest.mark.parametrize(
    ("files", "fault"),
    [
        (
            {
                "reader/a.cc": b'#include "format/b.h"',
                "python/seekless/a.py": b"from . import b",
                "python/seekless/b.py": b"",
            },
            "",
        ),
        ({"reader/a.cc": b'#include "maintain/b.h"'}, "reader/ may not use maintain/"),
        ({"tools/a.cc": b'#include "format/b.h"'}, "tools/ may not use format/"),
        ({"image/a/a.cc": b'#include "image/b/b.h"', "image/b/b.cc": b'#include "image/a/a.h"'}, "circle"),
        (
            {"python/seekless/a.py": b"from .b import x", "python/seekless/b.py": b"def f(): import seekless.a"},
            "circle",
        ),
    ],
)
def test_arrows(tmp_path, run, request, files, fault):
    check = request.config.rootpath / ".ci/arrows.py"
    assert fault in run(sys.executable, check, write_folder(tmp_path, files), status=1 if fault else 0).stderr
