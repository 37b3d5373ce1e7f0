"""How the scripts choose their toolchain, on machines that are played by shell functions."""

import os
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
# Debian 12, as root, with nothing installed. The two installers only say what they were asked for.
DEBIAN = """
apt-get() { :; }; getconf() { echo glibc 2.36; }; dpkg-query() { :; }; id() { echo 0; }
install_packages() { echo "apt installs $*"; }; make_conda_environment() { echo "conda installs $*"; }
"""
USER = "id() { [[ $1 == -u ]] && echo 1000 || echo users; }; sudo() { false; }"


@pytest.fixture
def bash(run, tmp_path):
    def bash(script, status=0, **variables):
        environment = {"PATH": os.defpath, "SEEKLESS_CACHE": str(tmp_path), **variables}
        command = [shutil.which("bash"), "-c", f'source "{ROOT}/scripts/common.sh"\n{script}']
        return run(*command, env=environment, status=status)

    return bash


@pytest.mark.parametrize(
    ("machine", "installer", "reason"),
    [
        ("", "apt", ""),
        ("unset -f apt-get; PATH=$SEEKLESS_CACHE", "conda", "no apt-get"),
        ("getconf() { echo glibc 2.35; }", "conda", "older than Debian 12"),
        (USER, "conda", "needs root"),
        (f"{USER}; dpkg-query() {{ echo installed; }}", "apt", ""),
        (f"{USER}; sudo() {{ :; }}", "apt", ""),
        (f"{USER}; id() {{ [[ $1 == -u ]] && echo 1000 || echo users sudo; }}", "apt", ""),
        ("SEEKLESS_TOOLCHAIN=conda", "conda", ""),
        ("SEEKLESS_TOOLCHAIN=apt; getconf() { echo glibc 2.35; }", "apt", ""),
    ],
)
def test_conda_takes_over_where_apt_cannot_serve(bash, tmp_path, machine, installer, reason):
    (tmp_path / "sed").symlink_to(shutil.which("sed"))
    *reasons, installed = bash(f"{DEBIAN}\n{machine}\ninstall_build_packages").stdout.strip().splitlines()
    assert installed.startswith(f"{installer} installs ")
    assert {"apt": "libhwy-dev", "conda": "libhwy"}[installer] in installed.split()
    assert [reason in line for line in reasons] == [True] * bool(reason)


def test_an_unknown_toolchain_is_named(bash):
    assert '"yum": expected apt, conda or' in bash("install_build_packages", 2, SEEKLESS_TOOLCHAIN="yum").stderr


def test_an_environment_is_made_again_only_if_it_failed_or_its_packages_changed(bash, tmp_path):
    client = tmp_path / "micromamba"
    client.write_text(f'#!/bin/sh\necho "$9" >>{tmp_path}/calls; mkdir "$5"; exit $STATUS\n')
    client.chmod(0o755)

    def make(package, status=0):
        script = f"make_conda_environment {tmp_path}/environment {package}"
        return bash(script, status, PATH=f"{tmp_path}:{os.defpath}", STATUS=str(status))

    assert "could not install from conda-forge" in make("zstd", status=1).stderr
    for package in ("zstd", "zstd", "fmt"):
        make(package)
    assert (tmp_path / "calls").read_text().split() == ["zstd", "zstd", "fmt"]


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        (["wheel", "--python", "3.9"], "--python takes 3.10, 3.11, or 3.12"),
        (["wheel", "a", "b"], "at most FOLDER"),
        (["gpu-bundle", "absent"], "absent is not a folder"),
        (["test-gpu", "a", "b"], "at most IMAGES"),
    ],
)
def test_wrong_arguments_are_refused_before_any_set_up(run, tmp_path, command, complaint):
    environment = {**os.environ, "SEEKLESS_CACHE": str(tmp_path / "cache")}
    assert complaint in run(ROOT / "scripts" / command[0], *command[1:], env=environment, cwd=tmp_path, status=2).stderr
    assert not list(tmp_path.iterdir())
