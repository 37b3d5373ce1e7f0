"""`seekless run` as a command: what it leaves as it was, and how it keeps its mirrors. No test here imports torch."""

import os
import pty
import shutil
import signal
import subprocess
import sys
import zlib

import jobs
import pytest
from launched import Launcher, blank
from packing import picture, pictures, write_folder
from PIL import Image

import seekless

# Prints a checksum of each file's pixels.
READER = """
import pathlib, sys, zlib
from PIL import Image
for path in sorted(pathlib.Path(sys.argv[1]).rglob("*.jpg")):
    try:
        print(path, zlib.crc32(Image.open(path).convert("RGB").tobytes()))
    except OSError as error:
        print(path, type(error).__name__)
"""


@pytest.fixture
def launch(run, tmp_path):
    return Launcher(run, tmp_path)


@pytest.fixture
def data(tmp_path):
    return write_folder(tmp_path / "data", pictures(*(f"{number % 3}/{number}.jpg" for number in range(300))))


def test_the_command_keeps_its_process_terminal_input_arguments_and_status(launch):
    script = launch.script("""
        import os, sys
        print(os.getpid(), sys.stdin.isatty(), input(), sys.argv[1:])
        sys.exit(7)
    """)
    ours, theirs = pty.openpty()
    os.write(ours, b"typed\n")
    command = launch.command(*script, "--data", "--", "a b")
    with subprocess.Popen(
        command, stdin=theirs, stdout=subprocess.PIPE, cwd=launch.folder, env=launch.environment
    ) as job:
        assert job.stdout.read().decode() == f"{job.pid} True typed ['--data', '--', 'a b']\n"
    assert job.returncode == 7
    os.close(ours)
    os.close(theirs)


def test_no_signal_is_left_ignored_or_blocked(launch):
    command = ["grep", "-E", "^Sig(Ign|Blk)", "/proc/self/status"]
    assert launch(*command).stdout == launch.plainly(*command).stdout


def test_a_signal_to_the_whole_job_arrives_once(launch):
    script = launch.script("""
        import os, signal
        reading, writing = os.pipe2(os.O_NONBLOCK)
        signal.set_wakeup_fd(writing)
        for number in (signal.SIGUSR1, signal.SIGTERM):
            signal.signal(number, lambda *_: None)
        print("ready", flush=True)
        input()
        print(sorted(os.read(reading, 10)))
    """)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "start_new_session": True}
    with subprocess.Popen(launch.command(*script), cwd=launch.folder, env=launch.environment, **pipes) as job:
        assert job.stdout.readline() == "ready\n"
        os.killpg(job.pid, signal.SIGUSR1)
        os.killpg(job.pid, signal.SIGTERM)
        assert job.communicate("\n")[0] == f"{[signal.SIGUSR1.value, signal.SIGTERM.value]}\n"


def test_the_script_is_the_first_to_import_numpy_and_keeps_its_own_sitecustomize_and_path(launch, data):
    write_folder(launch.folder, {"own/sitecustomize.py": b"ran = True"})
    variables = {"PYTHONPATH": f"{launch.folder}/own:{launch.environment['PYTHONPATH']}"}
    script = launch.script("""
        import sys, PIL.Image, sitecustomize
        print(sitecustomize.ran, sys.path, {"numpy", "torch", "seekless"} & sys.modules.keys())
    """)
    assert (
        launch(*script, data=[data], variables=variables).stdout == launch.plainly(*script, variables=variables).stdout
    )


def test_a_python_that_lacks_seekless_runs_as_before(launch, data):
    script = launch.script("import sys; sys.modules['seekless'] = None\n" + READER)
    assert launch(*script, data, data=[data]).stdout == launch.plainly(*script, data).stdout


def test_a_library_that_is_not_understood_runs_as_before_and_is_named(launch):
    write_folder(launch.folder, {"cv2.py": b"version = 99"})
    result = launch(*launch.script("import cv2; print(cv2.version)"))
    assert result.stdout == "99\n"
    assert "This version of cv2 has no imread" in result.stderr
    assert len(launch.report()["notes"]) == 1


def test_every_python_of_the_command_reads_from_the_pack(launch, data):
    script = launch.script(READER)
    expected = launch.plainly(*script, data).stdout
    before = {path: path.stat().st_mtime_ns for path in [data, *data.rglob("*")]}
    assert "packing" in launch("true", data=[data]).stderr
    assert {path: path.stat().st_mtime_ns for path in [data, *data.rglob("*")]} == before
    blank(*data.rglob("*.jpg"))
    child = f"import subprocess; subprocess.run({[*script, str(data)]})"
    result = launch("sh", "-c", '"$@"; true', "sh", sys.executable, "-c", child, data=[data])
    assert result.stdout == expected != launch.plainly(*script, data).stdout
    assert "packing" not in result.stderr


def test_files_that_changed_come_from_the_folder_until_packing_again_is_worth_it(launch, data):
    script = launch.script(READER)
    (data / "0/bad.jpg").write_bytes(b"no image")
    launch("true", data=[data])
    first = launch.editions()

    (data / "0/0.jpg").write_bytes(picture("edited"))
    (data / "0/new.jpg").write_bytes(picture("new"))
    (data / "1/1.jpg").unlink()
    assert launch(*script, data, data=[data]).stdout == launch.plainly(*script, data).stdout
    assert launch.editions() == first

    for number in range(2, 30, 3):
        (data / f"2/{number}.jpg").write_bytes(picture(f"edited {number}"))
    expected = launch.plainly(*script, data).stdout
    assert launch(*script, data, data=[data]).stdout == expected
    assert len(launch.editions()) == 1 and launch.editions() != first
    blank(*data.rglob("*.jpg"))
    assert launch(*script, data, data=[data]).stdout == expected


def test_a_script_that_rewrites_its_own_images_gets_the_new_ones(launch, data):
    script = launch.script("""
        import os, pytest
        from PIL import Image
        Image.open("data/0/0.jpg").resize((5, 7)).save("data/0/0.jpg")
        assert Image.open("data/0/0.jpg").size == (5, 7)
        os.remove("data/0/3.jpg")
        with pytest.raises(FileNotFoundError):
            Image.open("data/0/3.jpg")
    """)
    launch(*script, data=[data])


def test_a_running_command_keeps_its_mirror(launch, data):
    script = launch.script("print('ready', flush=True); input()\n" + READER)
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    expected = zlib.crc32(Image.open(data / "0/0.jpg").tobytes())
    with subprocess.Popen(
        launch.command(*script, data, data=[data]), cwd=launch.folder, env=launch.environment, **pipes
    ) as job:
        assert job.stdout.readline() == "ready\n"
        blank(data / "0/0.jpg")
        write_folder(data, pictures(*(f"new/{number}.jpg" for number in range(30))))
        launch("true", data=[data])
        assert len(launch.editions()) == 2
        assert "a running command uses" in launch.plainly("seekless", "run", "--forget", data, status=2).stderr
        assert f"0/0.jpg {expected}\n" in job.communicate("\n")[0]


def test_commands_that_start_at_once_pack_once(launch, data):
    options = {"cwd": launch.folder, "env": launch.environment, "stderr": subprocess.PIPE, "text": True}
    started = [subprocess.Popen(launch.command("true", data=[data]), **options) for _ in range(3)]
    said = "".join(job.communicate()[1] for job in started)
    assert [job.returncode for job in started] == [0, 0, 0]
    assert said.count("seekless run: packing") == 1 and "as before" not in said


def test_packing_that_was_cut_short_is_taken_up_again(launch, data):
    assert (
        "is read as before" in launch.plainly("prlimit", "--fsize=20000", *launch.command("true", data=[data])).stderr
    )
    assert "(unfinished)" in launch.plainly("seekless", "run", "--list").stdout
    assert "resuming the packing" in launch("true", data=[data]).stderr
    assert len(seekless.Pack(launch.editions()[0] / "pack")) == 300


def test_a_cache_folder_keeps_what_is_read(launch, data):
    script = launch.script(READER)
    cached = launch.plainly("seekless", "run", "--data", data, "--cache-dir", "fast", *script, data)
    assert cached.stdout == launch.plainly(*script, data).stdout
    assert any(path.is_file() for path in (launch.folder / "fast").rglob("*"))


def test_a_command_may_be_as_long_as_before(launch):
    assert launch("sh", "-c", "echo $#", *["an argument"] * 30_000).stdout == "29999\n"


def test_a_damaged_mirror_changes_no_pixel_and_is_packed_again(launch, data):
    script = launch.script(READER)
    launch("true", data=[data])
    (shard,) = launch.packs.rglob("shard-*")
    with shard.open("r+b") as file:
        file.seek(shard.stat().st_size // 2)
        file.write(b"damage" * 1000)
    result = launch(*script, data, data=[data])
    assert result.stdout == launch.plainly(*script, data).stdout
    assert "It is damaged" in result.stderr
    assert "packing" in launch("true", data=[data]).stderr
    assert not shard.exists()


def test_without_room_it_says_so_and_the_script_runs(launch, data):
    if not jobs.can_isolate():
        pytest.skip("unshare cannot make a mount namespace here")
    script = launch.script(READER)
    launch.packs.mkdir(parents=True)
    small_disk = [*jobs.ISOLATED, "sh", "-c", 'mount -t tmpfs -o size=64k none "$0" && exec "$@"', launch.packs]
    result = launch.plainly(*small_disk, *launch.command(*script, data, data=[data]))
    assert result.stdout == launch.plainly(*script, data).stdout
    assert "there is no room" in result.stderr and "--packs" in launch.report()["notes"][0]


@pytest.mark.parametrize(
    ("folders", "mirrored"),
    [
        (["train/cat", "train/dog", "val/cat"], ["train", "val"]),
        (["images/train2017", "images/val2017", "extra"], ["extra", "images/train2017", "images/val2017"]),
        (["train", "truck", "test_tube", "tram", "tulip"], ["."]),
        (["images", "masks", "."], ["."]),
    ],
)
def test_each_split_gets_a_pack_whatever_the_layout(launch, folders, mirrored):
    data = write_folder(launch.folder / "data", pictures(*(f"{folder}/a.jpg" for folder in folders)))
    write_folder(data, {"more.zip": b"x"})
    launch("true", data=["data"])
    listed = launch.plainly("seekless", "run", "--list").stdout.splitlines()[:-1]
    assert [line.split()[2] for line in listed] == [str(data / folder) for folder in mirrored]
    assert sum(len(seekless.Pack(edition / "pack")) for edition in launch.editions()) == len(folders)

    launch.plainly("seekless", "run", "--forget", "data")
    assert not list(launch.packs.iterdir())
    assert len(list(data.rglob("a.jpg"))) == len(folders)


def test_a_mirror_is_private_and_can_be_forgotten_after_its_folder_is_gone(launch, data):
    launch("true", data=[data])
    assert launch.editions()[0].parent.stat().st_mode & 0o077 == 0
    shutil.rmtree(data)
    assert "the folder is gone" in launch.plainly("seekless", "run", "--list").stdout
    launch.plainly("seekless", "run", "--forget", data)
    assert "There is no mirror" in launch.plainly("seekless", "run", "--list").stdout


@pytest.mark.parametrize(
    ("arguments", "status", "complaint"),
    [
        ([], 2, "give one of a command"),
        (["--data", "absent\x1b[2J", "true"], 2, r"$'absent\x1b[2J' is not a folder"),
        (["--data", "data", "--packs", "data/0/packs", "true"], 2, "where Seekless writes nothing"),
        (["--report", "absent/report.json", "true"], 2, "cannot write the report"),
        (["--forget", "data"], 2, "has no mirror of data"),
        (["--data", "data", "--", "absent"], 127, "absent is no command"),
    ],
)
def test_wrong_arguments_are_refused_before_any_packing(launch, data, arguments, status, complaint):
    assert complaint in launch.plainly("seekless", "run", *arguments, status=status).stderr
    assert not launch.packs.exists()
