"""Each block against a literal float64 transcription of its equations, with loops where the paper has indices."""

import math
from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn.functional import interpolate, leaky_relu

from fs_pcseg_ros.geometry.columns import Blocks
from fs_pcseg_ros.models.papers import METHODS, Network
from fs_pcseg_ros.models.papers.attention import SelfAttention
from fs_pcseg_ros.models.papers.capsules import Capsules
from fs_pcseg_ros.models.papers.dgcnn import Dgcnn
from fs_pcseg_ros.models.papers.heads import HEADS, Groups
from fs_pcseg_ros.models.papers.heads.enhancement import Enhancement
from fs_pcseg_ros.models.papers.heads.graph import propagate
from fs_pcseg_ros.models.papers.heads.propagation import cluster_means

N = 96
ALL = torch.ones(1, N, dtype=torch.bool)


@pytest.fixture(autouse=True)
def seeded():
    torch.manual_seed(0)


def scrambled(module):
    """In evaluation mode, with no weight left at the 0 or 1 that would hide a mistake."""
    for name, tensor in module.state_dict().items():
        if tensor.is_floating_point():
            scale = tensor.shape[-1] ** -0.5 if tensor.dim() > 1 else 0.7
            tensor.copy_(torch.rand_like(tensor) + 0.5 if "running_var" in name else scale * torch.randn_like(tensor))
    return module.eval().requires_grad_(False)


def block():
    return Blocks.of(torch.rand(1, N, 3), torch.rand(1, N, 3), ALL)


def agree(ours, literal, tolerance=1e-4):
    torch.testing.assert_close(ours.double(), literal, rtol=tolerance, atol=tolerance * float(literal.abs().max()))


def affine(layer, x):
    return x @ layer.weight.double().T + (0 if layer.bias is None else layer.bias.double())


def convolve_and_normalise(unit, x):
    norm = unit.norm
    return (affine(unit.linear, x) - norm.running_mean) / (norm.running_var + norm.eps).sqrt() * norm.weight + norm.bias


def edge_conv(layer, x, space):
    rows = []
    for i in range(len(x)):
        near = ((space - space[i]) ** 2).sum(1).argsort()[:20]
        edges = torch.stack([torch.cat([x[j] - x[i], x[i]]) for j in near])
        for unit in (layer.first, layer.second):
            edges = leaky_relu(convolve_and_normalise(unit, edges), 0.2)
        rows.append(edges.max(0).values)
    return torch.stack(rows)


def dgcnn(net, x):
    outputs = [x]
    for layer in net.edges:
        outputs.append(edge_conv(layer, torch.cat(outputs, 1) if net.dense else outputs[-1], outputs[-1]))
    mixed = torch.cat(outputs if net.dense else outputs[1:], 1)
    for unit in net.mix[::2]:
        mixed = leaky_relu(convolve_and_normalise(unit, mixed), 0.2)
    return outputs[1:], mixed


def self_attention(layer, x):
    q, k, v = affine(layer.project, x).chunk(3, 1)
    return (q @ k.T / 8).softmax(1) @ v


def capsules(layer, f):
    votes = torch.stack([torch.stack([w.double() @ point for w in layer.votes]) for point in f])  # equation 2
    b = torch.zeros(len(f), 64, dtype=torch.float64)
    for _ in range(layer.iterations):
        s = (b.softmax(1)[..., None] * votes).sum(0)  # equation 3
        length = s.norm(dim=1, keepdim=True)
        v = length**2 / (1 + length**2) * s / length
        b = b + (votes * v).sum(2)
    return interpolate(v.T[None], len(f), mode="linear")[0].T


def propagation(nodes, labels, k, sigma, alpha):
    """Equations 10 and 11."""
    a = torch.zeros(len(nodes), len(nodes), dtype=torch.float64)
    for i in range(len(nodes)):
        squared = ((nodes - nodes[i]) ** 2).sum(1)
        near = squared.argsort()[1 : k + 1]
        a[i, near] = torch.exp(-squared[near] / (2 * sigma**2))
    w = a + a.T
    d = torch.diag(w.sum(1) ** -0.5)
    return torch.linalg.inv(torch.eye(len(nodes)) - alpha * d @ w @ d) @ labels


@pytest.mark.parametrize("dense", [False, True])
def test_dgcnn(dense):
    net, blocks = scrambled(Dgcnn(20, dense)), block()
    (levels, mixed), (literal_levels, literal) = net(blocks), dgcnn(net, blocks.inputs[0].double())
    agree(torch.cat([*levels, mixed], 2)[0], torch.cat([*literal_levels, literal], 1))


def test_the_capsule_embedding_also_when_folded():
    network, blocks = scrambled(Network(METHODS["capsule"])), block()
    net = network.embedding
    levels, mixed = dgcnn(net.encoder, blocks.inputs[0].double())
    metric = convolve_and_normalise(net.metric[2], convolve_and_normalise(net.metric[0], mixed).relu())
    literal = torch.cat([levels[0], self_attention(net.attention, mixed), metric, capsules(net.capsules, levels[2])], 1)
    assert literal.shape == (N, 208)
    agree(net(blocks)[0], literal, 1e-3)
    agree(network.folded().embedding(blocks)[0], literal, 1e-3)


def test_attmpti_has_the_parameters_of_its_public_code():
    network = Network(METHODS["attmpti"])
    assert sum(p.numel() for p in network.parameters()) == 352_192
    assert sum(p.numel() for p in network.embedding.encoder.parameters()) == 261_504


def test_the_attention_learner():
    layer, x = scrambled(SelfAttention(32, 0.1)), torch.randn(1, N, 32)
    agree(layer(x, ALL)[0], self_attention(layer, x[0].double()))


@pytest.mark.parametrize("iterations", [1, 3])
def test_routing_and_the_decoder(iterations):
    layer, x = scrambled(Capsules(iterations)), 0.3 * torch.randn(1, N, 64)
    agree(layer(x, ALL)[0], capsules(layer, x[0].double()))


def test_routing_ignores_the_order_of_points_and_the_decoder_does_not():
    layer, x, order = scrambled(Capsules(3)), 3 * torch.randn(1, N, 64), torch.randperm(N)
    agree(layer.route(x[:, order], ALL), layer.route(x, ALL).double())
    agree(layer(x[:, order], ALL), layer(x, ALL).double())  # a row gets the same, whichever point is in it
    assert not torch.allclose(layer(x[:, order], ALL), layer(x, ALL)[:, order], atol=0.05)


def test_prototypes_are_the_means_around_farthest_points():
    x = torch.randn(N, 8, dtype=torch.float64)
    seeds = [int((x - x.mean(0)).norm(dim=1).argmax())]
    while len(seeds) < 10:
        seeds.append(int(torch.cdist(x, x[seeds]).min(1).values.argmax()))
    nearest = torch.cdist(x, x[seeds]).argmin(1)
    agree(cluster_means(x[None].float(), ALL, 10)[0][0], torch.stack([x[nearest == c].mean(0) for c in range(10)]))


def test_with_few_points_each_is_a_prototype():
    x = torch.randn(1, N, 8)
    means, exists = cluster_means(x, torch.arange(N)[None] < 7, 10)
    assert exists.sum() == 7
    assert torch.cdist(x[0, :7], means[exists]).min(1).values.max() < 1e-2


@pytest.mark.parametrize("among_prototypes", [False, True])
def test_enhancement(among_prototypes):
    layer, p = scrambled(Enhancement(24, among_prototypes)), torch.randn(10, 24, dtype=torch.float64)
    q, k, v = (affine(conv, p) for conv in (layer.query, layer.key, layer.value))  # equation 6
    r1, r2 = q.T @ k / math.sqrt(10), k @ q.T / math.sqrt(24)  # 7, scaled
    literal = p + v @ r1.softmax(0) + among_prototypes * r2.softmax(1) @ v  # 8 and 9
    padded = torch.cat([p, torch.randn(3, 24)])[None].float()
    agree(layer(padded, torch.arange(13)[None] < 10)[0, :10], literal)


@pytest.mark.parametrize(("k", "sigma"), [(8, 1.0), (30, 2.0), (500, 1.0)])
def test_propagation_and_its_gradient_match_the_closed_form(k, sigma):
    exact = (torch.randn(N, 6) + 2 * torch.randn(3, 6).repeat(N // 3, 1)).double().requires_grad_()
    labels = torch.eye(3).repeat(N // 3, 1) * (torch.arange(N) < 12)[:, None]
    nodes, pull = exact.detach().float().requires_grad_(), torch.randn(N, 3)
    ours = propagate(nodes[None], ALL, labels[None], k, sigma, 0.99)[0]
    literal = propagation(exact, labels.double(), k, sigma, 0.99)
    agree(ours.detach(), literal.detach(), 5e-3)
    agree(*(torch.autograd.grad((z * pull).sum(), x)[0] for z, x in ((ours, nodes), (literal, exact))), 2e-2)


def test_protonet():
    support, query, mask = torch.randn(N, 16), torch.randn(1, N, 16), torch.rand(2, N) < 0.4
    head = HEADS["prototype"](METHODS["protonet"], 16)
    prepared = head.prepare(Groups(support.expand(1, 2, -1, -1), mask[None], torch.ones(1, 2)))
    literal = [10 * torch.cosine_similarity(query[0].double(), support[m].double().mean(0)[None]) for m in mask]
    agree(head(prepared, query, block())[0], torch.stack(literal, 1))


def scat(head, f, xyz, support, mask):
    settings, upper = head.settings, xyz > (xyz.min(0).values + xyz.max(0).values) / 2
    masked = support[mask].mean(0, keepdim=True) if settings.pooled_support else mask[:, None] * support
    splits = {"octants": (upper * torch.tensor([1, 2, 4])).sum(1), "halves": upper[:, 2], "whole": torch.zeros(len(f))}
    total = 0
    for layer, split in zip(head.layers, settings.layers, strict=True):
        r = torch.empty_like(f)
        for rows in (splits[split] == part for part in splits[split].unique()):
            x = f[rows]
            normed = (x - x.mean(1, True)) / (x.var(1, False, True) + 1e-5).sqrt() * layer.norm.weight + layer.norm.bias
            x = x + affine(layer.within_out, self_attention(layer.within, normed))
            q, k, v = affine(layer.query, x), affine(layer.key, masked), affine(layer.value, masked)  # equation 2
            heads = [
                (q[:, h] @ k[:, h].T / math.sqrt(len(h))).softmax(1) @ v[:, h]  # 3
                for h in np.split(np.arange(64), settings.heads)
            ]
            r[rows] = settings.skip * x + affine(layer.out, torch.cat(heads, 1))  # 4
        f, total = r, total + r
    return affine(head.classify[2], affine(head.classify[0], total).relu())[:, 0]


@pytest.mark.parametrize(
    "changes",
    [
        {},
        {"layers": ("whole",) * 3},
        {"layers": ("octants",)},
        {"layers": ("halves",)},
        {"skip": False},
        {"heads": 1},
        {"pooled_support": True},
    ],
    ids=str,
)
def test_scat_and_its_ablations(changes):
    head = scrambled(HEADS["transformer"](replace(METHODS["scat"], **changes), 32))
    support, query, masks = torch.randn(N, 32), torch.randn(1, N, 32), torch.rand(2, N) < 0.3
    xyz = torch.rand(1, N, 3)
    xyz[0, :, 0] = xyz[0, :, 1]  # half of the octants are empty
    prepared = head.prepare(Groups(support.expand(1, 2, -1, -1), masks[None], masks.float().mean(1)[None]))
    literal = [scat(head, query[0].double(), xyz[0], support.double(), mask) for mask in masks]
    agree(head(prepared, query, Blocks.of(xyz, None, ALL))[0], torch.stack(literal, 1))
