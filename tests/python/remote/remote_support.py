"""What the cases in this folder share."""

import contextlib
import hashlib
import multiprocessing
import pickle
import traceback

import pytest

import seekless

REGION = "eu-north-1"  # not the default, so every test has to learn it
ODD_NAME = "a b/é+100%.pack"
TOKEN, QUERY, PASSWORD = "token-secret", "sig=query-secret", "password-secret"
FILES = {"batch_size": 32, "decode": False, "shuffle": True, "with_ids": True, "threads": 2}


def digests(batches):
    return [hashlib.sha256(pickle.dumps(batch)).hexdigest() for batch in batches]


def epoch(pack, **options):
    with contextlib.closing(seekless.Loader(pack, **FILES | options)) as loader:
        return digests(loader)


def refusal(kind, action):
    with pytest.raises(kind) as caught:
        action()
    assert "secret" not in "".join(traceback.format_exception_only(caught.value))
    return caught.value


def in_forks(*works):
    """Runs each in a child of its own, all at once, and returns their results."""
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    children = [context.Process(target=lambda n=n: results.put((n, works[n]()))) for n in range(len(works))]
    for child in children:
        child.start()
    found = dict(results.get(timeout=60) for _ in children)
    for child in children:
        child.join()
    return [found[n] for n in range(len(works))]
