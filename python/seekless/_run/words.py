"""How the launcher writes names, sizes and times."""

import os
import shlex
import sys


def quoted(word: str | os.PathLike[str]) -> str:
    """As a shell would need it, and with no character that a terminal would obey."""
    text = os.fspath(word)
    if text.isprintable():
        return shlex.quote(text)
    escaped = (chr(byte) if 32 <= byte < 127 and byte not in b"\\'" else f"\\x{byte:02x}" for byte in os.fsencode(text))
    return f"$'{''.join(escaped)}'"


def size(count: float) -> str:
    unit, name = next(
        pair for pair in ((1e12, "TB"), (1e9, "GB"), (1e6, "MB"), (1e3, "kB")) if count >= pair[0] or pair[0] == 1e3
    )
    return f"{count / unit:.{int(count < 10 * unit)}f} {name}"


def duration(seconds: float) -> str:
    if seconds >= 2 * 3600:
        return f"{seconds / 3600:.1f} hours"
    return f"{seconds / 60:.0f} minutes" if seconds >= 120 else counted(max(1, round(seconds)), "second")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def say(text: str) -> None:
    lines = ("".join(c if c.isprintable() else ascii(c)[1:-1] for c in line) for line in text.split("\n"))
    sys.stderr.write("seekless run: " + "\n".join(lines) + "\n")
    sys.stderr.flush()
