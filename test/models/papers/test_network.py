from dataclasses import replace

import pytest
import torch

from fs_pcseg_ros.geometry.columns import Blocks
from fs_pcseg_ros.models.papers import METHODS, Network, Settings
from fs_pcseg_ros.models.papers.heads import Groups, TransformerHead

N, WAYS, SHOTS = 128, 3, 2
SMALL = {"prototypes": 8, "graph_neighbours": 40}


def network_of(method, **changes):
    torch.manual_seed(0)
    network = Network(replace(METHODS[method], **SMALL | changes))
    with torch.no_grad():
        for parameter in network.parameters():
            parameter += 0.02 * torch.randn_like(parameter)
    return network.eval()


def episode(episodes=1):
    generator = torch.Generator().manual_seed(1)
    xyz, rgb = torch.rand(2, episodes, WAYS * SHOTS + WAYS, N, 3, generator=generator)
    masks = xyz[:, : WAYS * SHOTS, :, 2].unflatten(1, (WAYS, SHOTS)) < 0.4
    return Blocks.of(xyz, rgb, torch.ones(xyz.shape[:-1], dtype=torch.bool)), masks


def same(a, b):
    assert a.std() > 1e-4
    torch.testing.assert_close(a, b, rtol=0, atol=0.01 * float(a.std()))


@pytest.mark.parametrize(("method", "changes"), [*((method, {}) for method in METHODS), ("scat", {"most_keys": 40})])
@torch.no_grad()
def test_the_order_of_classes_shots_and_queries_is_immaterial(method, changes):
    network, (blocks, masks) = network_of(method, **changes), episode()
    ways, queries = torch.tensor([2, 0, 1]), torch.tensor([1, 2, 0])
    order = torch.cat([(SHOTS * ways[:, None] + torch.tensor([1, 0])).flatten(), WAYS * SHOTS + queries])
    logits = network(blocks, masks)
    assert logits.shape == (1, WAYS, N, 1 + WAYS)
    moved = network(Blocks(blocks.inputs[:, order], blocks.valid[:, order]), masks[:, ways].flip(2))
    same(moved, logits[:, queries][..., [0, *(ways + 1)]])


@pytest.mark.parametrize("method", ["protonet", "capsule", "scat"])
@torch.no_grad()
def test_padding_and_other_episodes_change_nothing(method):
    network, (blocks, masks) = network_of(method), episode(2)
    rows = torch.arange(N + 64)
    padded = Blocks(blocks.inputs[:, :, rows % N], (rows < N).expand(*blocks.valid.shape[:2], -1))
    alone = network(Blocks(blocks.inputs[1:], blocks.valid[1:]), masks[1:])
    same(network(padded, masks[..., rows % N])[1:, :, :N], alone)


@pytest.mark.parametrize(
    ("method", "changes"),
    [
        *(("capsule", {name: False}) for name in ("dense", "capsules", "attention")),
        *(("capsule", {"enhancement": kind}) for kind in ("none", "channel")),
        ("capsule", {"prototypes": 1}),
        ("scat", {"random_split": True}),
    ],
    ids=str,
)
def test_an_ablation_changes_the_result_and_trains_every_weight(method, changes):
    network, (blocks, masks) = network_of(method, **changes), episode()
    assert not torch.allclose(network(blocks, masks), network_of(method)(blocks, masks), atol=1e-4)
    network.train()(blocks, masks).log_softmax(3)[..., 1].mean().backward()
    assert all(p.grad is not None and p.grad.isfinite().all() for p in network.parameters())


@pytest.mark.parametrize("method", ["protonet", "capsule", "scat"])
def test_supports_with_no_background_and_flat_blocks_stay_finite(method):
    blocks, masks = episode()
    flat = Blocks.of(blocks.inputs[..., :3] * torch.tensor([1, 1, 0]), None, blocks.valid)
    assert network_of(method)(flat, torch.ones_like(masks)).isfinite().all()


@pytest.mark.parametrize("method", ["attmpti", "capsule"])
@torch.no_grad()
def test_normalising_the_first_level_changes_no_other_output(method):
    encoder = network_of(method).embedding.encoder
    blocks = episode()[0].flatten()
    encoder.edges[0].second.norm.weight.fill_(0.25)
    levels, mixed = encoder(blocks)
    encoder.normalise_first_level()
    new_levels, new_mixed = encoder(blocks)
    torch.testing.assert_close([*new_levels, new_mixed], [4 * levels[0], *levels[1:], mixed])


@pytest.mark.parametrize(("initialisation", "least", "most"), [("matching", 0.95, 1), ("random", 0, 0.6)])
@torch.no_grad()
def test_scat_finds_the_most_similar_class_before_any_training(initialisation, least, most):
    torch.manual_seed(0)
    head = TransformerHead(replace(METHODS["scat"], initialisation=initialisation), 128).eval()
    centres = torch.randn(8, 128)
    classes = torch.arange(N) % 8
    supports = centres[:, None] + 0.5 * torch.randn(1, 8, 32, 128)
    prepared = head.prepare(Groups(supports, torch.ones(1, 8, 32, dtype=torch.bool), torch.full((1, 8), 0.3)))
    blocks = Blocks.of(torch.rand(1, N, 3), None, torch.ones(1, N, dtype=torch.bool))
    logits = head(prepared, centres[classes] + 0.5 * torch.randn(1, N, 128), blocks)
    assert least <= (logits.argmax(2) == classes).float().mean() <= most


@pytest.mark.parametrize("changes", [{"alpha": 1.0}, {"prototypes": 0}, {"sigma": -1.0}, {"layers": ()}])
def test_a_bad_setting_is_named(changes):
    with pytest.raises(ValueError, match=next(iter(changes))):
        Settings(**changes)


@torch.no_grad()
def test_scat_runs_each_way_alone_and_averages_their_backgrounds():
    network, (blocks, masks) = network_of("scat"), episode()
    alone = []
    for way in range(WAYS):
        members = [*range(way * SHOTS, (way + 1) * SHOTS), *range(WAYS * SHOTS, WAYS * SHOTS + WAYS)]
        alone.append(network(Blocks(blocks.inputs[:, members], blocks.valid[:, members]), masks[:, way, None]))
    backgrounds, classes = torch.stack(alone, 4).unbind(3)
    same(network(blocks, masks), torch.cat([backgrounds.mean(3, keepdim=True), classes], 3))


@pytest.mark.parametrize(("training", "sigma"), [(True, 3.0), (False, 1.0)])
@torch.no_grad()
def test_the_wider_links_serve_in_training_alone(training, sigma):
    networks = (
        network_of("mpti", **changes).train(training) for changes in ({"training_sigma": 3.0}, {"sigma": sigma})
    )
    same(*(network(*episode()) for network in networks))
