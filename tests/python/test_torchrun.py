"""The ImageNet example, and the comparison of plans, on two ranks under torchrun."""

import json

import jobs
import observed_loader
import pytest
import torch


def test_each_sample_comes_once_and_a_killed_run_resumes_to_the_same_weights(run, pack_path, tmp_path):
    def train(log, status=0):
        options = ["--model=shufflenet_v2_x0_5", "--epochs=2", "--batch-size=12", "--size=40", "--learning-rate=0.01"]
        options += ["--save-every=7", f"--checkpoint={log}/checkpoint.pt"]
        environment = jobs.environment(OBSERVED_EXAMPLE="train_imagenet", OBSERVED_LOG=log)
        command = jobs.torchrun(observed_loader.__file__, pack_path, pack_path, *options)
        return run(*command, env=environment, status=status)

    whole, killed = tmp_path / "whole", tmp_path / "killed"
    whole.mkdir()
    assert train(whole).stdout.count(" of 101 right") == 2
    for epoch in (0, 1):
        observed_loader.assert_each_sample_once(whole, "train", epoch, samples=101)
    assert observed_loader.batches(whole, "train", 0, 0) != observed_loader.batches(whole, "train", 0, 1)

    killed.mkdir()
    (killed / observed_loader.KILL_SWITCH).touch()
    train(killed, status=1)
    train(killed)
    observed_loader.assert_resumed_in_mid_epoch(killed, whole)
    expected, actual = (torch.load(log / "checkpoint.pt")["network"] for log in (whole, killed))
    torch.testing.assert_close(actual, expected, rtol=0, atol=0)


AGREEMENT_SCRIPT = """
import datetime, json, random, sys, warnings
import torch, torch.distributed as dist
import seekless, seekless.torch
from seekless import transforms as T

def make(batch_size=8, **options):
    return seekless.torch.Loader(sys.argv[1], batch_size, [T.CenterCrop(8)], **{"shuffle": True, **options})

def read(case, loader):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            outcome = sum(len(labels) for _, labels in loader)
        except seekless.Error as error:
            outcome = str(error)
    results[case] = [outcome, *(str(warning.message) for warning in caught)]
    if case not in ("validation on one rank", "nobody else comes"):
        dist.barrier()
    return loader

early = make()
dist.init_process_group("gloo")
rank, results = dist.get_rank(), {}
read("made before the group", early)
read("seed + rank", make(seed=rank))
read("batch size", make(batch_size=8 + rank))
read("indices", make(indices=range(rank, 50 + rank)))
read("on its own", make(seed=rank, distributed=False))
if rank == 0:
    read("validation on one rank", make(shuffle=False, distributed=False))
torch.manual_seed(rank + 7)
unseeded = make(with_ids=True)
if rank == 0:
    next(iter(unseeded))
results["peek"] = [[id for *_, ids in unseeded for id in ids.tolist()] for _ in range(2)]
results["seed"] = unseeded.state_dict()["settings"]["seed"]
passed = make()
if rank == 0:
    list(passed)
dist.barrier()

def with_steps(loader):
    # As in training, a rank cannot finish its epoch before the other has begun. Here a step waits for its error.
    store = dist.distributed_c10d._get_default_store()
    try:
        for batch in loader:
            store.wait(["stopped"], datetime.timedelta(seconds=60))
            yield batch
    finally:
        store.set("stopped", "")

read("a pass on one rank", with_steps(passed))

class Changeable(torch.utils.data.Dataset):
    # It opens other files on each rank, so each would plan another order.
    pack = seekless.Pack(sys.argv[1])
    files = random.Random(rank).sample(range(101), 101)
    def __len__(self):
        return 101
    def __getitem__(self, index):
        return len(self.pack.read(self.files[index])), index

class Own(torch.utils.data.DistributedSampler):
    pass

dataset = Changeable()
for seed, kind in enumerate((torch.utils.data.DistributedSampler, Own)):
    loader = seekless.torch.DataLoader(dataset, 8, sampler=kind(dataset, seed=seed))
    results[kind.__name__] = [index for _, indices in loader for index in indices.tolist()]
early.set_epoch(5 + rank)
read("epoch + rank", early)
if rank == 0:
    read("nobody else comes", make())
dist.barrier()
with open(f"{sys.argv[2]}/{rank}.json", "w") as file:
    json.dump(results, file)
dist.destroy_process_group()
"""


@pytest.fixture(scope="module")
def outcomes(run, pack_path, tmp_path_factory):
    """For each case and rank: the number of samples or the error, and then any warnings."""
    folder = tmp_path_factory.mktemp("agreement")
    (folder / "script.py").write_text(AGREEMENT_SCRIPT)
    run(*jobs.torchrun(folder / "script.py", pack_path, folder), env=jobs.environment(), timeout=200)
    ranks = [json.loads((folder / f"{rank}.json").read_text()) for rank in (0, 1)]
    return {case: [results[case] for results in ranks if case in results] for case in ranks[0]}


def test_a_loader_made_before_the_process_group_splits_the_data(outcomes):
    assert sorted(outcomes["made before the group"]) == [[50], [51]]


@pytest.mark.parametrize(
    ("case", "cause"),
    [("seed + rank", "seed is"), ("batch size", "batch_size is"), ("indices", "indices and classes is")],
)
def test_both_ranks_are_told_that_their_plans_differ(outcomes, case, cause):
    for (error,) in outcomes[case]:
        assert "plan different epochs" in error
        assert cause in error


@pytest.mark.parametrize("case", ["epoch + rank", "a pass on one rank"])
def test_ranks_in_different_epochs_stop_before_the_first_batch(outcomes, case):
    assert ["set_epoch with the same number" in str(error) for (error,) in outcomes[case]] == [True, True]


def test_ranks_take_rank_0s_seed_and_a_peek_loses_nothing(outcomes):
    assert outcomes["seed"] == [7, 7]
    assert [sorted(one + other) for one, other in zip(*outcomes["peek"], strict=True)] == [list(range(101))] * 2


@pytest.mark.parametrize("sampler", ["DistributedSampler", "Own"])
def test_ranks_that_learn_other_files_still_share_one_permutation(outcomes, sampler):
    assert set(outcomes[sampler][0] + outcomes[sampler][1]) == set(range(101))


def test_a_rank_that_reads_alone_is_neither_stopped_nor_warned(outcomes):
    assert outcomes["on its own"] == [[101], [101]]
    assert outcomes["validation on one rank"] == [[101]]
    assert outcomes["nobody else comes"] in ([[50]], [[51]])
