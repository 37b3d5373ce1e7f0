"""What Slurm's variables say of the job step that this process runs in."""

import os
import re
from pathlib import Path

from seekless._errors import UsageError


def runs_alone() -> bool:
    """Whether this process has the variables of a step's first task only because it descends from `srun --pty bash`.

    The other tasks of that step get no input, and end at once.
    """
    if "SLURM_PTY_PORT" not in os.environ or os.environ.get("SLURM_PROCID") != "0":
        return False
    task = os.environ.get("SLURM_TASK_PID", "unknown")
    if task == str(os.getpid()):
        return False  # srun --pty python, which does run on every task
    try:
        # An srun or sbatch that is typed in the shell passes its variables on, but not its terminal.
        has_terminal = os.readlink(f"/proc/{task}/fd/0").startswith("/dev/pts/")
        return has_terminal or b"/slurm_script\0" in Path(f"/proc/{task}/cmdline").read_bytes()
    except OSError:
        return True


def tasks_on_this_node() -> int | None:
    """Slurm writes "4(x2),3" for four tasks on each of the first two nodes, and three on the third."""
    if (text := os.environ.get("SLURM_STEP_TASKS_PER_NODE")) is None:
        return None
    groups = []
    for group in text.split(","):
        if not (match := re.fullmatch(r"\s*(\d{1,7})(?:\(x(\d{1,7})\))?\s*", group)):
            raise UsageError(f"the environment variable SLURM_STEP_TASKS_PER_NODE is {text!r}, not a list of counts")
        groups.append((int(match[1]), int(match[2] or 1)))
    if (node := os.environ.get("SLURM_NODEID", "")).isdecimal():
        nodes_so_far = 0
        for tasks, nodes in groups:
            nodes_so_far += nodes
            if int(node) < nodes_so_far:
                return tasks
    return max(tasks for tasks, _ in groups)
