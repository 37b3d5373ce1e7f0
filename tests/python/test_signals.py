"""A checkpoint that is saved because of a signal loses no sample."""

import contextlib
import functools
import itertools
import json
import multiprocessing
import operator
import os
import signal
import sys
import textwrap
from pathlib import Path

import interrupted_trainer
import jobs
import pytest
from drop_in import centre
from interrupted_trainer import KINDS, STYLES, Preempted, lost_and_repeated, machine_for, make, preempt, train
from tqdm import tqdm

import seekless
from seekless._pipeline.batches.arrays import Arrays
from seekless.torch import DataLoader, ImageFolder

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")

SIGNAL = signal.SIGUSR1
FEW = {"batch_size": 2, "indices": range(5), "threads": 1}
TRACED = (str(Path(seekless.__file__).parent), interrupted_trainer.__file__)
HAND_OVER = {"train", "__next__", "_fetch", "confirm", "give", "finish", "on_move", "_reads", "_run", "to_device"}


@pytest.fixture(autouse=True)
def restore_handlers():
    handlers = {number: signal.getsignal(number) for number in (SIGNAL, signal.SIGINT, signal.SIGTERM)}
    yield
    for number, handler in handlers.items():
        signal.signal(number, handler)


@contextlib.contextmanager
def before_each_instruction(action, functions=None):
    """Calls action(frame) in Seekless and the trainer. That is at more places than Python runs a handler at."""
    process = os.getpid()

    def trace(frame, event, _argument):
        if not frame.f_code.co_filename.startswith(TRACED) or os.getpid() != process:
            return None
        if functions is not None and frame.f_code.co_name not in functions:
            return None
        frame.f_trace_opcodes = True
        if event == "opcode":
            action(frame)
        return trace

    sys._getframe().f_trace_opcodes = True  # Python 3.12 looks for this when tracing starts
    sys.settrace(trace)
    try:
        yield
    finally:
        sys.settrace(None)


def steps_of(state):
    return sum(stage["steps"] for stage in state["stages"])


@pytest.mark.parametrize("kind", KINDS)
def test_a_handler_may_save_between_any_two_instructions(pack_path, kind):
    trained, checkpoints = [], set()
    with machine_for(kind):
        loader = make(pack_path, kind, **FEW)
        signal.signal(SIGNAL, lambda *_: checkpoints.add((len(trained), json.dumps(loader.state_dict()))))
        with before_each_instruction(lambda _frame: signal.raise_signal(SIGNAL)):
            train(loader, trained)
    assert {count for count, _ in checkpoints} == set(range(7))
    for count, state in checkpoints:
        lost, repeated = lost_and_repeated(pack_path, trained[:count], json.loads(state), **FEW)
        assert lost == 0 and repeated <= 2, (count, state)


@pytest.mark.filterwarnings("ignore::pytest.PytestUnraisableExceptionWarning")  # a generator's clean-up is hit too
@pytest.mark.parametrize("kind", KINDS)
def test_a_handler_may_raise_between_any_two_instructions_of_the_hand_over(pack_path, kind):
    pack, checkpoints = seekless.Pack(pack_path), {}

    def interrupted_run(is_the_moment):
        trained = []

        def maybe_signal(frame):
            if is_the_moment((frame.f_code, frame.f_lasti, len(trained))):
                signal.raise_signal(SIGNAL)

        loader = make(pack, kind, **FEW)
        signal.signal(SIGNAL, preempt)
        try:
            with before_each_instruction(maybe_signal, HAND_OVER):
                train(loader, trained)
        except Preempted:
            return json.dumps([trained, loader.state_dict()])

    with machine_for(kind):
        moments = []
        interrupted_run(moments.append)
        # An epoch's first batch, its last, its end and the start of the next.
        moments = [moment for moment in dict.fromkeys(moments) if moment[2] in (0, 2, 3)]
        assert len(moments) > 300
        for moment in moments[:: 50 if kind == "workers" else 1]:  # starting workers takes long
            checkpoints[interrupted_run(moment.__eq__)] = moment
    for checkpoint, moment in checkpoints.items():
        lost, repeated = lost_and_repeated(pack, *json.loads(checkpoint), **FEW)
        assert lost == 0 and repeated <= 2, moment


@pytest.mark.parametrize("kind", KINDS)
def test_real_signals_at_random_moments(run, pack_path, kind):
    result = run(sys.executable, interrupted_trainer.__file__, pack_path, kind, 8, env=jobs.environment())
    totals = json.loads(result.stdout)
    assert [totals[name] for name in ("lost", "repeated_more", "unsaved", "saved_by_workers")] == [0] * 4, result.stderr


@pytest.mark.parametrize("style", STYLES)
def test_a_step_that_a_signal_cut_short_comes_again(pack_path, style):
    loader, trained, states = make(pack_path, "numpy"), [], []

    def step():
        if len(trained) == 2:
            signal.raise_signal(SIGNAL)

    style(SIGNAL, lambda: train(loader, trained, step), lambda: states.extend(map(loader.state_dict, [None, 3])))
    assert (loader.step, *map(steps_of, states)) == (3, 2, 3)


@pytest.mark.parametrize("style", STYLES)
def test_a_signal_while_the_trainer_waits_repeats_nothing(pack_path, monkeypatch, style):
    loader, trained, states = make(pack_path, "torch"), [], []

    def step():
        if len(trained) == 2:
            monkeypatch.setattr(Arrays, "views", lambda *_: signal.raise_signal(SIGNAL))

    def save():
        states.append(loader.state_dict())
        loader.close()

    style(SIGNAL, lambda: train(loader, trained, step), save)
    assert (loader.step, *map(steps_of, states)) == (3, 3)


def test_handlers_of_every_form_are_recognised(pack_path):
    steps = []

    def save(*_arguments):
        steps.append(steps_of(loader.state_dict()))

    def forgetful(number, frame):
        signal.signal(number, signal.SIG_IGN)
        del number, frame
        save()

    class Saver:
        def __call__(self, _number, _frame):
            save()

        def method(self, *_arguments):
            save()

    for handler in (save, forgetful, Saver(), Saver().method, functools.partial(save, "extra")):
        loader = make(pack_path, "numpy")
        signal.signal(SIGNAL, handler)
        for _ in itertools.islice(loader, 1):
            signal.raise_signal(SIGNAL)
    assert steps == [0] * 5


def test_a_state_that_is_saved_the_ordinary_way_counts_the_batch(pack_path):
    loader, steps = make(pack_path, "numpy"), []

    def save(*_arguments):
        steps.append(loader.step - steps_of(loader.state_dict()))

    def one_step(action):
        for _ in loader:
            return action()

    signal.signal(SIGNAL, save)
    one_step(save)  # the handler, called as a function
    signal.signal(SIGNAL, lambda *_: None)
    one_step(lambda: (signal.raise_signal(SIGNAL), save()))  # after a handler that only sets a flag
    signal.signal(SIGNAL, lambda *_: one_step(save))
    signal.raise_signal(SIGNAL)  # a loop that runs within a handler
    try:
        raise KeyboardInterrupt
    except KeyboardInterrupt:
        one_step(save)  # or within an except block
    one_step(lambda: None)
    save()  # after a break
    assert steps == [0] * 5


@pytest.mark.parametrize("where", ["finally", "afterwards"])
@pytest.mark.parametrize("wrap", [iter, functools.partial(tqdm, disable=False)], ids=["plain", "tqdm"])
@pytest.mark.parametrize("error", [KeyboardInterrupt, MemoryError, SystemExit])
@pytest.mark.parametrize("kind", ["numpy", "DataLoader"])
def test_a_step_that_any_exception_cut_short_comes_again(pack_path, kind, error, wrap, where):
    loader = make(pack_path, kind) if kind == "numpy" else DataLoader(ImageFolder(pack_path, centre()), 8)
    states = {}
    with contextlib.suppress(error):
        try:
            for step, _ in enumerate(wrap(loader)):
                if step == 3:
                    raise error
        finally:
            states["finally"] = loader.state_dict()
    states["afterwards"] = loader.state_dict()
    assert (steps_of if kind == "numpy" else operator.itemgetter("steps"))(states[where]) == 3


def test_a_script_still_finds_its_own_handler(pack_path):
    signal.signal(SIGNAL, preempt)
    next(iter(make(pack_path, "numpy")))
    assert signal.getsignal(SIGNAL) == preempt


@pytest.mark.parametrize("kind", ["numpy", "torch"])
def test_an_epoch_whose_first_batch_never_came_is_not_skipped(pack_path, monkeypatch, kind):
    loader = make(pack_path, kind)
    order = loader.order().tolist()
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(Arrays, "views", lambda *_: signal.default_int_handler(signal.SIGINT, None))
        next(iter(loader))
    assert [id for *_, ids in loader for id in ids.tolist()] == order


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, SIGNAL], ids=lambda number: number.name)
def test_workers_leave_a_signal_to_the_trainer_that_handles_it(run, pack_path, tmp_path, number):
    signal.signal(number, lambda *_: (tmp_path / str(os.getpid())).touch())
    samples = 0
    for _, labels, _ in make(pack_path, "workers"):
        workers = [worker.pid for worker in multiprocessing.active_children()]
        run("sh", "-c", f"kill -{number.value} {workers[0]} {workers[1]}")
        samples += len(labels)
    assert (samples, list(tmp_path.iterdir())) == (101, [])
    assert number not in signal.pthread_sigmask(signal.SIG_BLOCK, [])


def test_a_script_that_ends_in_mid_epoch_still_ends_its_workers_and_may_save_at_exit(run, pack_path):
    script = f"""
        import atexit, signal, interrupted_trainer
        signal.signal(signal.SIGTERM, interrupted_trainer.preempt)
        loader = interrupted_trainer.make({str(pack_path)!r}, "workers")
        atexit.register(lambda: print(loader.step, loader.state_dict()["stages"][0]["steps"]))
        batches = iter(loader)
        next(batches), next(batches)
        signal.raise_signal(signal.SIGTERM)
    """
    result = run(sys.executable, "-c", textwrap.dedent(script), env=jobs.environment(), status=1, timeout=120)
    assert result.stdout == "2 1\n"


def test_a_worker_whose_trainer_ended_while_it_started_does_not_stay(run):
    script = """
        import os, time
        from seekless._pipeline.batches.shield import Shield
        shield, trainer = Shield(), os.getpid()
        if os.fork() == 0:
            while os.getppid() == trainer:
                time.sleep(0.01)
            print("starting", flush=True)
            shield.enter_worker()
            print("waiting for tasks", flush=True)
        os._exit(0)
    """
    result = run(sys.executable, "-c", textwrap.dedent(script))
    assert (result.stdout, result.stderr) == ("starting\n", "")
