"""state_dict and load_state_dict."""

import itertools
import json
import pickle

import pytest

import seekless
from seekless import transforms as T


def make(pack, batch_size=16, **options):
    options = {"shuffle": True, "window_bytes": 50_000, **options}
    return seekless.Loader(pack, batch_size, T.RandomResizedCrop(8), with_ids=True, **options)


def take(loader, steps=None):
    return [(images.tobytes(), ids.tolist()) for images, _, ids in itertools.islice(loader, steps)]


def restored(loader, state):
    loader.load_state_dict(json.loads(json.dumps(state)))
    return loader


@pytest.mark.parametrize("options", [{}, {"repeats": 2, "weights": "balanced"}, {"shuffle": False, "drop_last": True}])
@pytest.mark.parametrize("call_set_epoch", [False, True])
def test_a_resume_at_any_step_equals_an_uninterrupted_run(pack_path, options, call_set_epoch):
    whole = make(pack_path, **options)
    epochs = [take(whole) for _ in range(3)]
    for steps in range(len(whole) + 1):
        before = make(pack_path, **options)
        before.set_epoch(1)
        take(before, steps)
        after = restored(make(pack_path, threads=3, **options), before.state_dict())
        assert (after.epoch, after.step) == (1, steps)
        for epoch, expected in ((1, epochs[1][steps:]), (2, epochs[2])):
            if call_set_epoch:
                after.set_epoch(epoch)
            assert after.order().tolist() == [id for _, ids in expected for id in ids]
            assert take(after) == expected


def test_a_state_saved_after_the_loop_leads_to_the_next_epoch(pack_path):
    before = make(pack_path)
    take(before)
    state = before.state_dict()
    assert len(json.dumps(state)) < 400
    assert take(restored(make(pack_path), state)) == take(before)
    again = restored(make(pack_path), state)
    assert (again.epoch, again.next_epoch) == (0, 1)
    again.set_epoch(0)
    assert take(again) == []


def test_a_trainer_that_fetches_ahead_says_what_it_has_used(pack_path):
    before = make(pack_path)
    whole = take(before)
    after = restored(make(pack_path), before.state_dict(batches_consumed=2))
    assert take(after, 3) == whole[2:5]
    assert take(restored(make(pack_path), after.state_dict(batches_consumed=4))) == whole[4:]
    with pytest.raises(seekless.UsageError, match="only 5 batches"):
        after.state_dict(batches_consumed=6)


def test_rank_zeros_state_restores_every_rank_through_changes_of_size(pack_path):
    seen, state = [], None
    for world_size, batch_size, steps in ((4, 5, 2), (4, 5, 1), (3, 2, 2), (2, 7, None)):
        ranks = [make(pack_path, batch_size, rank=rank, world_size=world_size) for rank in range(world_size)]
        batches = [take(restored(loader, state) if state else loader, steps) for loader in ranks]
        assert len({len(of_rank) for of_rank in batches}) == 1
        seen += [id for of_rank in batches for _, ids in of_rank for id in ids]
        state = ranks[0].state_dict()
    assert sorted(seen) == list(range(101))


def test_a_pickled_loader_keeps_a_restored_position_but_not_an_abandoned_one(pack_path):
    before = make(pack_path)
    take(before, 3)
    after = restored(make(pack_path), before.state_dict())
    assert take(pickle.loads(pickle.dumps(after))) == take(after) != []
    assert take(pickle.loads(pickle.dumps(before))) == take(before)


def test_a_state_of_another_pack_or_plan_is_refused(pack_path, make_pack, image_folder):
    state = make(pack_path).state_dict()
    with pytest.raises(seekless.UsageError, match="another pack"):
        make(make_pack(image_folder, "--seed", "1")).load_state_dict(state)
    for options, message in (
        ({"seed": 1}, "seed=0, not 1"),
        ({"window_bytes": 9}, "window_bytes=50000, not 9"),
        ({"indices": range(50)}, "other indices"),
        ({"weights": "balanced"}, "other weights"),
    ):
        with pytest.raises(seekless.UsageError, match=message):
            make(pack_path, **options).load_state_dict(state)
    with pytest.raises(seekless.UsageError, match="other indices or classes"):
        swapped = make(pack_path, classes=["class1", "class0"]).state_dict()
        make(pack_path, classes=["class0", "class1"]).load_state_dict(swapped)
    for change, message in (
        ({"plan_version": 2}, "upgrade"),
        ({"epoch": -1}, "epoch"),
        ({"stages": [{"world_size": 1, "batch_size": 16, "steps": 8}]}, "more steps"),
        ({"stages": [{"world_size": 0, "batch_size": 16, "steps": 1}]}, "is 0"),
        ({"stages": object()}, "not a Seekless loader's state"),
    ):
        with pytest.raises(seekless.UsageError, match=message):
            make(pack_path).load_state_dict({**state, **change})
