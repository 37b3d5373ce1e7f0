"""Runs the code blocks of the README and the guide on small generated data, and follows the links of every page.

A page's blocks run in order, in a folder of their own. An `sh` block is a script. In a `console` block, the lines that
start with `$` are commands, and each must succeed unless `echo $?` shows its status. A `text` block is output, which is
not compared, since the pages show that of real photographs. A block after `<!-- not run: REASON -->` is passed over.
"""

import functools
import http.server
import json
import re
import shlex
import shutil
import sys
import threading
from pathlib import Path

import jobs
import numpy as np
import pytest
from packing import picture, saved, write_folder

ROOT = Path(__file__).parents[2]
GUIDE = [ROOT / "README.md", *sorted(ROOT.glob("docs/guide/*.md"))]
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")])
BLOCK = re.compile(r"^(<!-- not run: [^\n]+ -->\n)?```(\w*)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
SERVER_ON_THE_PAGE = "127.0.0.1:8000"
TORCHRUN_ON_THE_PAGE = "torchrun --nproc-per-node 2"


def name_of(page):
    return str(page.relative_to(ROOT))


@pytest.fixture(scope="module")
def datasets(tmp_path_factory, run):
    """Everything that a page takes for given."""
    pytest.importorskip("torchvision")
    pytest.importorskip("tifffile")
    from deep_support import scene, tiff

    mask = saved(np.eye(48, 64, dtype=np.uint8))
    files = {
        "train.py": (ROOT / "examples/plain_pytorch.py").read_bytes(),
        "examples/train_imagenet.py": (ROOT / "examples/train_imagenet.py").read_bytes(),
        "photos.csv": b"image,label\n0.jpg,cat\n1.jpg,dog\n2.jpg,cat\n",
        "photos/0.jpg": picture("0"),
        "photos/1.jpg": picture("1"),
        "photos/2.jpg": picture("2")[:-20],
        "scenes/images/0.tif": tiff(scene("uint16", 13, (260, 270))),
        "scenes/masks/0.png": saved(np.eye(260, 270, dtype=np.uint8)),
    }
    noise = np.random.default_rng(0).integers(0, 256, (8, 2, 2, 160, 160, 3), dtype=np.uint8)
    for number, of_splits in enumerate(noise):
        for split, of_classes in zip(("train", "val"), of_splits, strict=True):
            for name, pixels in zip(("n01440764", "n01443537"), of_classes, strict=True):
                files[f"imagenet/{split}/{name}/{number}.JPEG"] = saved(pixels, "JPEG")
        files[f"VOC2012/JPEGImages/{number}.jpg"] = picture(str(number), (64, 48))
        files[f"coco/train2017/{number}.jpg"] = picture(str(number), (64, 48))
        files[f"VOC2012/SegmentationClass/{number}.png"] = mask
    images = [{"id": id, "file_name": f"{id}.jpg", "width": 64, "height": 48} for id in range(8)]
    for name, value in [("instances", {"category_id": 1, "bbox": [8, 8, 40, 30]}), ("captions", {"caption": "A cat."})]:
        annotations = [{"id": id, "image_id": id, **value} for id in range(8)]
        coco = {"images": images, "annotations": annotations, "categories": [{"id": 1, "name": "cat"}]}
        files[f"coco/annotations/{name}_train2017.json"] = json.dumps(coco).encode()
    folder = tmp_path_factory.mktemp("manual")
    write_folder(folder, files)
    make_packs(run, folder)
    return folder


def make_packs(run, folder):
    for split in ("train", "val"):
        run("pack-imagenet", f"imagenet/{split}", f"{split}.pack", cwd=folder)
    annotations = [f"--coco={path}" for path in sorted(folder.glob("coco/annotations/*"))]
    run("pack-imagenet", "coco/train2017", "coco.pack", *annotations, cwd=folder)


class RangeHandler(http.server.SimpleHTTPRequestHandler):
    def do_GET(self):
        path = Path(self.translate_path(self.path))
        first, last = map(int, re.findall(r"\d+", self.headers["Range"]))
        part = np.fromfile(path, np.uint8, count=last + 1 - first, offset=first).tobytes()
        self.send_response(206)
        self.send_header("Content-Range", f"bytes {first}-{first + len(part) - 1}/{path.stat().st_size}")
        self.send_header("Content-Length", str(len(part)))
        self.end_headers()
        self.wfile.write(part)

    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def server(datasets):
    handler = functools.partial(RangeHandler, directory=datasets)
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def commands_of(console):
    """Each command, with the exit status that the page shows for it."""
    return [
        (command, int(status or 0))
        for command, status in re.findall(r"^\$ (.*)\n(?:(?:(?!\$ ).*\n)*\$ echo \$\?\n(\d+))?", console, re.MULTILINE)
    ]


def run_in_shell(run, script, status=0):
    script = script.replace(" python ", f" {shlex.quote(sys.executable)} ")
    script = script.replace(TORCHRUN_ON_THE_PAGE, shlex.join(jobs.torchrun()))
    environment = jobs.environment(SEEKLESS_CACHE=Path.cwd() / "home", SEEKLESS_PYTHON=sys.executable)
    return run("bash", "-eo", "pipefail", "-c", script, env=environment, status=status, timeout=120)


@pytest.mark.parametrize("page", GUIDE, ids=name_of)
def test_the_blocks_run(run, datasets, server, tmp_path, monkeypatch, page):
    text = page.read_text()
    made_by_the_page = re.findall(r"^(?:\$ )?pack-imagenet \S+ (\w+\.pack)", text, re.MULTILINE)
    monkeypatch.chdir(shutil.copytree(datasets, tmp_path / "work", ignore=shutil.ignore_patterns(*made_by_the_page)))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    names = {}
    for block in BLOCK.finditer(text):
        is_passed_over, language, code = block.groups()
        if is_passed_over or language == "text":
            continue
        if language == "python":
            padding = "\n" * text.count("\n", 0, block.start(3))  # so that a traceback shows the page's line
            exec(compile(padding + code.replace(SERVER_ON_THE_PAGE, server), page, "exec"), names)
        elif language == "console":
            for command, status in commands_of(code):
                run_in_shell(run, command, status)
        else:
            assert language == "sh", f"a block of {language!r} cannot be run"
            run_in_shell(run, code)


def test_few_blocks_are_passed_over():
    assert sum(bool(block[1]) for page in GUIDE for block in BLOCK.finditer(page.read_text())) <= 3


def prose_of(page):
    return BLOCK.sub("", page.read_text())


def anchors_of(page):
    """The anchors that GitHub gives the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_the_links_resolve(page):
    broken = []
    for link in re.findall(r"\]\((?!\w+://)([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose_of(page))):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        if not target.exists() or (anchor and anchor not in anchors_of(target)):
            broken.append(link)
    assert not broken


def test_the_pages_that_the_code_names_exist():
    folders = ["cmake", "converter", "examples", "include", "python", "reader", "scripts", "tools"]
    suffixes = {".cc", ".cmake", ".h", ".py", ".sh"}
    files = [path for folder in folders for path in (ROOT / folder).rglob("*") if path.suffix in suffixes]
    named = {name for path in files for name in re.findall(r"\bdocs/[\w/-]+\.md", path.read_text())}
    assert named and not [name for name in named if not (ROOT / name).exists()]
