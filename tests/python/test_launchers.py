"""How a loader finds its place in a job from the variables of launchers."""

import contextlib
import os
import subprocess

import pytest

import seekless
from seekless._pipeline.order.ranks import RankInJob, find_rank

STEP = {"SLURM_PROCID": 0, "SLURM_STEP_NUM_TASKS": 8, "SLURM_STEP_TASKS_PER_NODE": 8, "SLURM_NODEID": 0}
SHELL = STEP | {"SLURM_PTY_PORT": 40405}
UNEVEN = {"SLURM_PROCID": 1, "SLURM_STEP_NUM_TASKS": 16, "SLURM_STEP_TASKS_PER_NODE": "2(x3),9,1"}


@pytest.fixture
def launch(monkeypatch):
    def launch(variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, str(value))

    return launch


def make(pack, **options):
    return seekless.Loader(pack, 4, decode=False, with_ids=True, **{"shuffle": True, **options})


def ids_of(loader):
    return [id for *_, ids in loader for id in ids.tolist()]


def placement():
    return find_rank(distributed=True, given=None, shuffle=True)


@pytest.mark.parametrize(
    "variables",
    [
        {"RANK": 1, "WORLD_SIZE": 3, "LOCAL_WORLD_SIZE": 3},
        {"OMPI_COMM_WORLD_RANK": 1, "OMPI_COMM_WORLD_SIZE": 3},
    ],
)
def test_the_launchers_rank_is_found_when_it_is_needed(pack_path, launch, variables):
    training, validation = make(pack_path), make(pack_path, shuffle=False)
    assert len(training) == 26
    launch(variables)
    assert ids_of(training) == ids_of(make(pack_path, rank=1, world_size=3))
    with pytest.raises(seekless.UsageError, match="distributed=True"):
        len(validation)
    assert len(ids_of(make(pack_path, shuffle=False, distributed=True))) == 34
    assert len(ids_of(make(pack_path, shuffle=False, distributed=False))) == 101


@pytest.mark.parametrize("more", [{}, {"PMI_RANK": 1, "PMI_SIZE": 3}], ids=["plain", "pmi2"])
def test_slurms_tasks_must_say_whether_they_train_together(pack_path, launch, more):
    launch({"SLURM_PROCID": 1, "SLURM_STEP_NUM_TASKS": 3, "SLURM_STEP_TASKS_PER_NODE": "2(x1),1"} | more)
    with pytest.raises(seekless.UsageError, match=r"task 1 of 3.*distributed=True.*distributed=False"):
        ids_of(make(pack_path))
    assert ids_of(make(pack_path, distributed=True)) == ids_of(make(pack_path, rank=1, world_size=3))
    assert len(ids_of(make(pack_path, distributed=False))) == 101


def test_a_slurm_batch_script_is_one_process(pack_path, launch):
    launch({"SLURM_PROCID": 0, "SLURM_NTASKS": 8})
    assert len(ids_of(make(pack_path))) == 101


@pytest.mark.parametrize("more", [{}, {"PMI_RANK": 0, "PMI_SIZE": 8}], ids=["plain", "pmi2"])
def test_a_script_in_an_interactive_slurm_shell_reads_everything_and_says_so(pack_path, launch, more):
    launch(SHELL | more)
    with pytest.warns(RuntimeWarning, match="srun --pty shell of 8 tasks.*distributed=False"):
        assert len(ids_of(make(pack_path))) == len(ids_of(make(pack_path, shuffle=False))) == 101


@contextlib.contextmanager
def task(terminal, *arguments):
    """The id of a process that stands for the one that Slurm started."""
    outer, inner = os.openpty() if terminal else os.pipe()[::-1]
    with subprocess.Popen(["sh", "-c", "echo; read line", *arguments], stdin=inner, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        try:
            yield process.pid
        finally:
            process.kill()
            os.close(outer)
            os.close(inner)


@pytest.mark.filterwarnings("ignore:.*srun --pty")
@pytest.mark.parametrize(
    ("terminal", "script", "world_size"),
    [(True, "bash", 1), (False, "train.sh", 8), (False, "/var/spool/slurmd/job7/slurm_script", 1)],
    ids=["the shell", "srun in the shell", "sbatch in the shell"],
)
def test_what_inherits_the_shells_variables_is_told_from_the_shell(launch, terminal, script, world_size):
    with task(terminal, script) as process:
        launch(SHELL | {"SLURM_TASK_PID": process})
        assert placement().world_size == world_size


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        (SHELL | {"SLURM_STEP_NUM_TASKS": 1}, (0, 1, 1)),
        (SHELL | {"SLURM_TASK_PID": os.getpid()}, (0, 8, 8)),
        (SHELL | {"SLURM_PROCID": 5}, (5, 8, 8)),
        (SHELL | {"RANK": 1, "WORLD_SIZE": 2}, (1, 2, 2)),
        (SHELL | {"PMI_RANK": 0, "PMI_SIZE": 4, "MPI_LOCALNRANKS": 4}, (0, 4, 4)),
        ({"RANK": 9, "WORLD_SIZE": 16, "LOCAL_SIZE": 2}, (9, 16, 2)),
        ({"RANK": 9, "WORLD_SIZE": 16, "LOCAL_SIZE": 2, "LOCAL_WORLD_SIZE": 4}, (9, 16, 4)),
        ({"RANK": 9, "WORLD_SIZE": 16}, (9, 16, 8)),
        (UNEVEN | {"SLURM_NODEID": 2}, (1, 16, 2)),
        (UNEVEN | {"SLURM_NODEID": 3}, (1, 16, 9)),
        (UNEVEN | {"SLURM_NODEID": 4, "PMI_RANK": 15, "PMI_SIZE": 16}, (15, 16, 1)),
        (UNEVEN, (1, 16, 9)),
    ],
)
def test_the_rank_and_the_ranks_on_this_machine(launch, variables, expected):
    launch(variables)
    assert placement() == RankInJob(*expected)


@pytest.mark.parametrize("name", ["SLURM_PROCID", "SLURM_STEP_TASKS_PER_NODE"])
def test_a_variable_that_makes_no_sense_is_named(launch, name):
    launch(STEP | {name: "4(x"})
    with pytest.raises(seekless.UsageError, match=name):
        placement()
