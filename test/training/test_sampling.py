from collections import Counter

import numpy as np
import pytest
import torch
from fs_pcseg_training.data.bank import Bank
from fs_pcseg_training.data.batches import assemble, draw
from fs_pcseg_training.data.classes import Classes
from fs_pcseg_training.data.dataset import Dataset, Description, Source, write_dataset
from fs_pcseg_training.data.episodes import Episodes
from fs_pcseg_training.data.room import Room
from helpers import CPU

from fs_pcseg_ros import Cloud

SIZES, TARGETS = (40_000, 1500, 3000, 3000, 8000), (10_000, 300, 150, 200, 201)


def bank_of(folder, relabel=lambda label: label):
    def room(size, target):
        xyz = np.random.default_rng(size).uniform(0.01, 0.99, (size, 3))
        return lambda: Room(f"{size} {target}", Cloud(xyz), relabel((np.arange(size) < target).astype(np.int16)))

    write_dataset(Source(Description("", Classes({0: "rest", 1: "it"})), [*map(room, SIZES, TARGETS)]), folder)
    return Bank(Dataset(folder), CPU)


@pytest.fixture(scope="module")
def bank(tmp_path_factory):
    return bank_of(tmp_path_factory.mktemp("bank"))


def seeded():
    return torch.Generator().manual_seed(0)


def test_the_two_block_rules(bank):
    assert bank.holding("attmpti")[:, 1].tolist() == [True, True, False, True, False]
    assert bank.holding("scat")[:, 1].tolist() == [True, True, False, False, True]


def test_uniform_sampling_never_looks_at_labels(bank, tmp_path):
    drawn = bank.draw_uniformly(np.array([0, 1]), seeded())
    assert torch.equal(
        bank_of(tmp_path, lambda label: 1 - label).draw_uniformly(np.array([0, 1]), seeded()).xyz, drawn.xyz
    )
    assert drawn.valid.sum(1).tolist() == [len(block.unique(dim=0)) for block in drawn.xyz] == [2048, 1500]
    assert all(abs(half.float().mean() - 0.25) < 0.04 for half in drawn.label[0].chunk(2))


def test_the_papers_sampler_leaks_as_theirs_does(bank):
    drawn = bank.draw_with_leak(np.array([0, 1]), np.array([1, 1]), seeded())
    assert drawn.valid.all() and drawn.label[0, :512].all() and drawn.label[1, :300].all()
    assert abs(drawn.label[0].float().mean() - 0.25 * (2 - 0.25)) < 0.03
    assert len(drawn.xyz[1, :300].unique(dim=0)) == 300
    others = drawn.xyz[0][drawn.label[0] == 0]
    assert len(others.unique(dim=0)) == len(others) < len(drawn.xyz[0].unique(dim=0)) < 2048


def test_test_episodes_cover_each_combination_and_reuse_no_block():
    holding = np.random.default_rng(0).random((60, 7)) < 0.4
    holding[2:, 6] = False
    source = Episodes(holding, [1, 2, 3, 4, 6], ways=3, shots=2)
    episodes = source.for_testing(None, seed=3)
    assert source.scarce == [6] and list(Counter(e.classes for e in episodes).values()) == [100] * 4
    assert episodes == source.for_testing(None, seed=3) != source.for_testing(None, seed=4)
    assert all(len(set(e.members)) == 9 and holding[e.members, e.drawn_for].all() for e in episodes)
    with pytest.raises(ValueError, match="need 5 classes"):
        Episodes(holding, [1, 2, 3, 4, 6], ways=5, shots=2)


def test_training_queries_lack_the_class_as_often_as_asked():
    holding, rng = np.arange(400)[:, None] % 40 == np.arange(2), np.random.default_rng(0)
    episodes = [Episodes(holding, [0, 1], 2, 1).for_training(rng, absent=0.3) for _ in range(300)]
    assert np.mean([~holding[e.queries, e.classes] for e in episodes]) == pytest.approx(0.3, abs=0.06)


def test_masks_and_answers_follow_the_episodes_classes(toy):
    bank = Bank(toy, CPU)
    episodes = Episodes(bank.holding("attmpti"), [1, 2, 3], 2, 2).for_testing(3, 0)
    drawn = draw(bank, episodes, "uniform")
    blocks, masks, answers = assemble(drawn, episodes)
    label = drawn.label.view(3, 6, -1)
    for number, (first, second) in enumerate(episode.classes for episode in episodes):
        assert torch.equal(
            masks[number].flatten(0, 1), label[number, :4] == torch.tensor([[first]] * 2 + [[second]] * 2)
        )
        expected = (label[number, 4:] == first) + 2 * (label[number, 4:] == second)
        assert torch.equal(answers[number], expected.masked_fill(~blocks.valid[number, 4:], -1))
    assert masks.any(3).all() and set(answers.unique().tolist()) == {-1, 0, 1, 2}
