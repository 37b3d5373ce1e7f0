"""The comparison of plans after elastic restarts, which leave the job's store as it was."""

import multiprocessing
import os
import time

import pytest
import torch.distributed as dist
from torch.testing._internal.distributed import fake_pg  # noqa: F401  # registers the backend "fake"

import seekless.torch
from seekless._pipeline.order import agreement

# Each attempt starts from another line of a test, so a conflict with an earlier one would only be a warning.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning", "error::RuntimeWarning")
CONTEXT = multiprocessing.get_context("fork")


def run_rank(pack, file, rank, restarts, seed, delay, results):
    os.environ["TORCHELASTIC_RESTART_COUNT"] = str(restarts)
    store = dist.FileStore(file)
    dist.init_process_group("fake", store=store, rank=rank, world_size=2)
    time.sleep(delay)
    try:
        results.put(
            sum(len(labels) for _, labels in seekless.torch.Loader(pack, 8, decode=False, shuffle=True, seed=seed))
        )
    except seekless.UsageError as error:
        results.put("refused" if "seed is" in str(error) else str(error))


@pytest.fixture
def attempt(pack_path, tmp_path, monkeypatch):
    """attempt((restarts, seed, delay), ...): runs a new process for each rank, and returns their sorted outcomes."""
    store = dist.FileStore(str(tmp_path / "store"))  # its last user would remove the file

    def attempt(*ranks, patience=20):
        monkeypatch.setattr(agreement, "PATIENCE_SECONDS", patience)
        keys_before = store.num_keys()
        results = CONTEXT.SimpleQueue()
        processes = [
            CONTEXT.Process(target=run_rank, args=(pack_path, str(tmp_path / "store"), rank, *settings, results))
            for rank, settings in enumerate(ranks)
        ]
        for process in processes:
            process.start()
        for process in processes:
            process.join()
        assert [process.exitcode for process in processes] == [0] * len(ranks) and store.num_keys() > keys_before
        return sorted((results.get() for _ in ranks), key=str)

    return attempt


def test_ranks_whose_nodes_count_restarts_differently_still_compare(attempt):
    assert attempt((0, 1, 0), (0, 1, 0)) == [50, 51]
    assert "refused" in attempt((0, 1, 0), (1, 2, 0), patience=0.2)  # the first to come may not wait to hear it


def test_the_notes_of_an_earlier_attempt_are_not_held_against_a_later_one(attempt):
    assert attempt((0, 1, 0), (0, 2, 0)) == ["refused"] * 2
    assert attempt((0, 3, 0), (0, 3, 0)) == [50, 51]  # a change of members is not counted as a restart
    assert attempt((0, 4, 0), (1, 4, 0)) == [50, 51]


def test_a_rank_that_died_before_its_first_epoch_may_be_the_first_to_return(attempt):
    assert attempt((0, 1, 0), patience=0) in ([50], [51])
    assert attempt((0, 2, 0.3), (1, 2, 0)) == [50, 51]
