"""pack-imagenet as a process: bad input, existing packs, signals, parts and what it prints."""

import ast
import contextlib
import json
import os
import pty
import resource
import shutil
import signal
import subprocess

import pytest
from packing import Contents, files_of, pictures, write_file, write_folder


@pytest.mark.parametrize(
    "options",
    [
        ["--shard-size", "0"],
        ["--shard-size", "big"],
        ["--memory", "4"],
        ["--memory", "-1GiB"],
        ["--threads", "0"],
        ["--seed", "-1"],
        ["--max-short-side", "0"],
        ["--max-short-side", "64", "--quality", "101"],
        ["--quality", "80"],
        ["--part", "3/2"],
        ["--part", "0/0"],
        ["--part", "1"],
        ["--labels", ""],
        ["--shuffle"],
    ],
    ids=" ".join,
)
def test_nonsensical_option(tmp_path, run, image_folder, options):
    result = run("pack-imagenet", image_folder, tmp_path / "pack", *options, status=2)
    assert [word for word in options if word.startswith("--")][-1] in result.stderr
    assert not (tmp_path / "pack").exists()


def test_nonsensical_paths(tmp_path, run, image_folder):
    assert "give a source and then the pack" in run("pack-imagenet", image_folder, status=2).stderr
    assert "inside its source" in run("pack-imagenet", image_folder, image_folder / "pack", status=2).stderr
    assert "given twice" in run("pack-imagenet", image_folder, f"{image_folder}/", tmp_path / "pack", status=2).stderr


def test_source_without_usable_images_leaves_nothing(tmp_path, run):
    write_folder(tmp_path, {"empty/": b"", "videos/a/1.mp4": b"", "bad/a/1.jpg": b"", "notes.txt": b"text" * 200})
    causes = {
        "missing": "No such file",
        "empty": "no images",
        "videos": ".mp4",
        "bad": "a/1.jpg",
        "notes.txt": "neither",
    }
    for name, cause in causes.items():
        result = run("pack-imagenet", tmp_path / name, tmp_path / "pack", status=1)
        assert str(tmp_path / name) in result.stderr and cause in result.stderr
        assert not (tmp_path / "pack").exists()


def test_force_replaces_a_pack_and_nothing_else(tmp_path, run, image_folder, pack_path):
    pack = tmp_path / "new/folders/pack"
    run("pack-imagenet", image_folder, pack, "--shard-size", "64KiB")
    write_file(pack / "notes.txt", "mine")
    before = files_of(pack)
    assert "--force" in run("pack-imagenet", image_folder, pack, status=1).stderr
    run("pack-imagenet", write_folder(tmp_path / "bad", {"a/1.jpg": b""}), pack, "--force", status=1)
    assert files_of(pack) == before
    run("pack-imagenet", image_folder, f"{pack}/", "--force")
    assert files_of(pack) == {**files_of(pack_path), "notes.txt": b"mine"}

    website = write_folder(tmp_path / "website", {"manifest.json": b"{}"})
    for target in (website, website / "manifest.json"):
        assert "not a pack" in run("pack-imagenet", image_folder, target, "--force", status=1).stderr
    assert files_of(website) == {"manifest.json": b"{}"}


def test_free_space_is_checked_first(tmp_path, run):
    source = write_folder(tmp_path / "source", {"a/": b""})
    files = 2 * shutil.disk_usage(tmp_path).free // (500 << 20) + 1
    if files > 20_000:
        pytest.skip("the disk is too large to outgrow with sparse files")
    for number in range(files):
        os.truncate(write_file(source / f"a/{number}.jpg", b""), 500 << 20)
    assert "MiB free" in run("pack-imagenet", source, tmp_path / "pack", status=1).stderr
    assert not (tmp_path / "pack").exists()


def test_write_error_keeps_the_work(tmp_path, run, image_folder, pack_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    command = ["pack-imagenet", image_folder, tmp_path / "pack", "--memory", "1MiB"]
    assert "same command to resume" in run(*command, preexec_fn=limit_file_size, status=1).stderr
    assert json.loads(run(*command, "--json").stdout)["resumed"]
    assert files_of(tmp_path / "pack") == files_of(pack_path)


@pytest.mark.parametrize("stage", ["Reading", "Writing"])
@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
def test_same_command_resumes_after_a_signal(tmp_path, run, make_pack, image_folder, signal_number, stage):
    options = ["--shard-size", "16KiB", "--memory", "1MiB"]
    command = ["pack-imagenet", image_folder, tmp_path / "pack", *options]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        next(line for line in process.stderr if line.startswith(stage))
        process.send_signal(signal_number)
        said = process.stderr.read()
    if (tmp_path / "pack/manifest.json").exists():
        pytest.skip("it finished before the signal came")
    assert process.returncode == -signal_number and ("to resume" in said) == (signal_number == signal.SIGINT)
    assert "resuming" in run(*command).stderr
    assert files_of(tmp_path / "pack") == files_of(make_pack(image_folder, *options))


@pytest.mark.parametrize(("numbers", "shard_size"), [((0, 1, 2), "64KiB"), ((1, 2, 3), "64KiB"), ((0, 1, 2), "1GiB")])
def test_parts_at_once_give_the_pack_of_one_machine(tmp_path, make_pack, image_folder, numbers, shard_size):
    command = ["pack-imagenet", image_folder, tmp_path / "pack", "--shard-size", shard_size, "--json", "--part"]
    parts = [subprocess.Popen([*command, f"{number}/3"], stdout=subprocess.PIPE) for number in numbers]
    summaries = [json.loads(part.communicate()[0]) for part in parts]
    assert [part.returncode for part in parts] == [0, 0, 0]
    assert sorted(summary["unfinished_parts"] for summary in summaries) == [0, 1, 2]
    assert files_of(tmp_path / "pack") == files_of(make_pack(image_folder, "--shard-size", shard_size))


def test_part_with_other_options_is_refused(tmp_path, run, image_folder):
    assert "1 part to go" in run("pack-imagenet", image_folder, tmp_path / "pack", "--part", "0/2").stdout
    result = run("pack-imagenet", image_folder, tmp_path / "pack", "--part", "1/2", "--exif-rotate", status=1)
    assert "--exif-rotate was off and is now on" in result.stderr
    assert not (tmp_path / "pack/manifest.json").exists()


@pytest.mark.parametrize("name", ["train.pack", 'a "b" \\x é', "é\x1b\udcff\\"])
def test_summary_shows_python_that_names_the_pack(tmp_path, run, name):
    source = write_folder(tmp_path / "source", pictures("a/1.jpg", "b/2.jpg"))
    result = run("pack-imagenet", source, name, cwd=tmp_path)
    assert "2 images of 2 classes" in result.stdout and "\r" not in result.stderr and "\x1b" not in result.stdout
    path = ast.parse(result.stdout.splitlines()[-1].strip()).body[0].value.args[0]
    assert len(Contents(tmp_path / eval(ast.unparse(path))).samples) == 2


def test_summary_shows_a_loader_for_a_pack_with_fields(tmp_path, run, monkeypatch):
    transforms = pytest.importorskip("torchvision.transforms")
    write_folder(tmp_path / "source", pictures("1.jpg") | {"1.txt": b"a cat"})
    result = run("pack-imagenet", "source", "p", "--field", "caption:text=*.txt", cwd=tmp_path)
    monkeypatch.chdir(tmp_path)
    names = {"transform": transforms.ToTensor()}
    exec("\n".join(line.strip() for line in result.stdout.splitlines()[-2:]), names)
    assert next(iter(names["loader"]))[1] == ["a cat"]


def test_terminal_gets_a_bar(tmp_path, image_folder):
    ours, theirs = pty.openpty()
    command = ["pack-imagenet", image_folder, tmp_path / "pack"]
    with subprocess.Popen(command, stderr=theirs, env={**os.environ, "TERM": "xterm"}):
        os.close(theirs)
        shown = b""
        with contextlib.suppress(OSError), open(ours, "rb", buffering=0) as terminal:
            while block := terminal.read(4096):
                shown += block
    assert b"\rReading (1/2) [" in shown and shown.endswith(b"\r\x1b[K")


def test_numbers_are_decimal(tmp_path, run, image_folder):
    pack = tmp_path / "pack"
    run("pack-imagenet", image_folder, pack, "--max-short-side", "010", "--quality", "075", "--seed", "011")
    packing = Contents(pack).manifest["packing"]
    assert (packing["max_short_side"], packing["quality"], packing["seed"]) == (10, 75, 11)
    for name, ids in [("padded", "010,009"), ("plain", "10,9")]:
        run("seekless", "preview", pack, tmp_path / f"{name}.png", "--ids", ids)
    assert (tmp_path / "padded.png").read_bytes() == (tmp_path / "plain.png").read_bytes()
    for command in (["verify-shards", pack], ["seekless", "bench", pack], ["pack-imagenet", image_folder, pack]):
        assert "--threads" in run(*command, "--threads", "0x2", status=2).stderr
