"""Made appended.pack, once: python make_appended.py TARGET"""

import sys
from pathlib import Path

import seekless

SOURCE = Path(__file__).parent / "source"
BATCHES = [["raw/colour.bmp", "raw/flat.pgm"], ["jpeg/01.jpg", "raw/runs.bmp"], ["other/palette.gif"]]

if __name__ == "__main__":
    for number, paths in enumerate(BATCHES):
        items = [{"image": SOURCE / path, "label": path.split("/")[0], "path": path} for path in paths]
        seekless.convert(items, sys.argv[1], append=number > 0)
