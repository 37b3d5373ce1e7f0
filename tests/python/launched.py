"""What the tests of `seekless run` share."""

import json
import os
import sys
import textwrap

import jobs


class Launcher:
    """Runs commands in a folder of the test's, which also holds the mirrors."""

    def __init__(self, run, folder):
        self.run, self.folder = run, folder
        self.packs = folder / "cache" / "mirrors"
        self._report = folder / "report.json"
        self.environment = jobs.environment(SEEKLESS_CACHE=folder / "cache", SEEKLESS_PYTHON=sys.executable)

    def script(self, text, name="script.py"):
        (self.folder / name).write_text(textwrap.dedent(text))
        return [sys.executable, name]

    def plainly(self, *command, variables=(), **options):
        return self.run(*command, cwd=self.folder, env=self.environment | dict(variables), **options)

    def command(self, *command, data=()):
        """A job's namespaces go around the launcher, as a container's would."""
        self._report.unlink(missing_ok=True)
        around = jobs.ISOLATED if list(command[: len(jobs.ISOLATED)]) == jobs.ISOLATED else []
        options = [*(f"--data={folder}" for folder in data), f"--report={self._report}"]
        return [*around, "seekless", "run", *options, "--", *command[len(around) :]]

    def __call__(self, *command, data=(), **options):
        return self.plainly(*self.command(*command, data=data), **options)

    def report(self):
        return json.loads(self._report.read_text())

    def editions(self):
        return sorted(self.packs.glob("*/[0-9]*"))


def blank(*paths):
    """Fills files with zeros behind the launcher's back. Whatever still gets their pixels has them from the pack."""
    for path in paths:
        status = path.stat()
        path.write_bytes(bytes(status.st_size))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
