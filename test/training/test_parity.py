"""Parity with AttMPTI's public code (github.com/Na-Z/attMPTI, commit 6e50296).

`attmpti_reference.npz` holds a generated room, and what that code made of it on a CPU under PyTorch 1.7. The code was
unchanged, but a plain loop stood in for torch_cluster's farthest-point sampling, and started where ours does. Its
networks had the weights of `seeded_weight`, the settings of `SETTINGS`, and one 2-way 2-shot episode of 128 points.
"""

import json
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch
from fs_pcseg_training.data.bank import Bank, Drawn
from fs_pcseg_training.data.batches import assemble
from fs_pcseg_training.data.classes import load_classes
from fs_pcseg_training.data.dataset import Dataset, Description, Source, write_dataset
from fs_pcseg_training.data.episodes import Episode
from fs_pcseg_training.data.room import Room
from fs_pcseg_training.evaluation.scores import mean_iou, overlap
from fs_pcseg_training.papers import backgrounds, conversion
from fs_pcseg_training.papers.task import loss_and_accuracy
from fs_pcseg_training.recipe import load_recipe
from helpers import iou
from training_helpers import QUICK, run, toy_room

from fs_pcseg_ros import Cloud, Segmenter
from fs_pcseg_ros.geometry.columns import from_corner
from fs_pcseg_ros.models.checkpoint import Checkpoint
from fs_pcseg_ros.models.papers import Network, PaperModel
from fs_pcseg_ros.models.papers.heads.propagation import cluster_means

REFERENCE = dict(np.load(Path(__file__).with_name("attmpti_reference.npz")))
SHAPES = json.loads(REFERENCE["shapes"].item())
SETTINGS = ["model={prototypes: 16, graph_neighbours: 40, sigma: 3, attention_dropout: 0}"]
XYZ = REFERENCE["room.xyz"].astype(np.float32) / 128
GRADIENT_STRIDE = 251  # the file holds every 251st element of each gradient


def seeded_weight(name, shape):
    values = np.random.RandomState(zlib.crc32(name.encode())).uniform(-1, 1, shape)
    if len(shape) > 1:
        return values * (3 / shape[1]) ** 0.5
    return 1 + values / 2 if name.endswith(("weight", "running_var")) else values / 4


def their_weights(method):
    return {name: torch.tensor(seeded_weight(name, shape)).float() for name, shape in SHAPES[method].items()}


def our_network(method):
    distance = ["model.distance=euclidean"] if method == "protonet" else []
    network = Network(load_recipe("paper", method, changes=SETTINGS + distance).model)
    conversion.load_tensors(network, their_weights(method))
    return network.eval()


def relative_error(ours, theirs):
    return np.linalg.norm(ours.detach().numpy() - theirs) / np.linalg.norm(theirs)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    room = Room("room", Cloud(XYZ, REFERENCE["room.rgb"]), REFERENCE["room.label"].astype(np.int16))
    folder = tmp_path_factory.mktemp("parity")
    write_dataset(Source(Description("s3dis", load_classes("s3dis"), min_points=200), [lambda: room]), folder)
    return Dataset(folder)


@pytest.fixture(scope="module")
def batch():
    """The episode, from the points that their sampler drew."""
    rows = REFERENCE["episode.rows"]
    drawn = Drawn(
        xyz=from_corner(torch.from_numpy(XYZ[rows])),
        rgb=torch.from_numpy(REFERENCE["room.rgb"][rows]) / 255,
        label=torch.from_numpy(REFERENCE["room.label"][rows]).long(),
        valid=torch.ones(rows.shape, dtype=torch.bool),
    )
    classes = tuple(REFERENCE["episode.classes"].tolist())
    return assemble(drawn, [Episode(classes, supports=((0, 1), (2, 3)), queries=(4, 5), seed=0)])


@pytest.fixture(scope="module")
def jittered(batch):
    """The networks' input. Their graph links a repeated point to its copy in one direction only, so none is left."""
    noise = np.random.RandomState(0).normal(0, 0.01, batch.blocks.inputs.shape).astype(np.float32)
    return batch._replace(blocks=batch.blocks._replace(inputs=batch.blocks.inputs + torch.from_numpy(noise)))


def test_the_blocks_and_the_classes_that_they_hold(dataset):
    theirs = np.split(REFERENCE["blocks.rows"], REFERENCE["blocks.sizes"].cumsum()[:-1])
    assert [sorted(block) for block in dataset.room(0).blocks] == [sorted(block) for block in theirs]
    assert np.array_equal(Bank(dataset, torch.device("cpu")).holding("attmpti"), REFERENCE["blocks.holding"])


@pytest.mark.parametrize("case", range(len(REFERENCE["sampler"])))
def test_the_sampler_leaks_as_much(dataset, case):
    """Their figures are over 400 draws, of blocks with more points than are drawn and with fewer."""
    block, target, target_rows, distinct_points, leading_rows = REFERENCE["sampler"][case]
    blocks, targets = np.full(60, int(block)), np.full(60, int(target))
    drawn = Bank(dataset, torch.device("cpu")).draw_with_leak(blocks, targets, torch.Generator().manual_seed(0))
    is_target = (drawn.label == target).numpy()
    points = torch.cat([drawn.xyz, drawn.rgb], 2).numpy()
    assert is_target.argmin(1).min() == leading_rows
    assert is_target.sum(1).mean() == pytest.approx(target_rows, rel=0.01)
    assert np.mean([len(np.unique(rows, axis=0)) for rows in points]) == pytest.approx(distinct_points, rel=0.01)


def test_the_inputs_masks_and_answers(batch):
    np.testing.assert_allclose(batch.blocks.inputs[0], REFERENCE["episode.inputs"], atol=1e-6)
    assert np.array_equal(torch.cat([batch.masks[0].flatten(0, 1), batch.answers[0]]), REFERENCE["episode.answers"])


def test_the_features_and_prototypes(jittered):
    features = our_network("attmpti").folded().embedding(jittered.blocks.flatten())
    assert relative_error(features[4, ::8], REFERENCE["features"]) < 1e-4
    prototypes, _ = cluster_means(features[:4].view(2, 256, -1), jittered.masks[0].flatten(1), 16)
    theirs = torch.from_numpy(REFERENCE["prototypes"])
    in_their_order = prototypes.take_along_dim(torch.cdist(theirs, prototypes).argmin(2, keepdim=True), 1)
    assert relative_error(in_their_order, REFERENCE["prototypes"]) < 1e-4


@pytest.mark.parametrize("method", SHAPES)
def test_the_logits_loss_and_gradients(jittered, method):
    blocks, masks, answers = jittered
    network = our_network(method)
    assert relative_error(network(blocks, masks)[0], REFERENCE[f"{method}.logits"]) < 1e-3

    loss, _ = loss_and_accuracy(network.train()(blocks, masks), answers)
    assert loss.item() == pytest.approx(REFERENCE[f"{method}.loss"], rel=1e-3)
    loss.backward()
    gradients = {}
    for name, parameter in network.named_parameters():
        names = conversion.their_names(network, name)
        gradients.update(zip(names, parameter.grad.chunk(len(names)), strict=True))
    sample = torch.cat([gradients[name].flatten()[::GRADIENT_STRIDE] for name in SHAPES[method] if name in gradients])
    assert relative_error(sample, REFERENCE[f"{method}.gradient"]) < 0.02


def test_the_mean_iou():
    pairs = zip(REFERENCE["score.found"], REFERENCE["score.truth"], strict=True)
    counts = np.stack([overlap(found, truth, ways=2) for found, truth in pairs])
    episodes = [Episode(tuple(classes), (), (), 0) for classes in REFERENCE["score.classes"].tolist()]
    assert mean_iou(counts, episodes) == pytest.approx(100 * REFERENCE["score.miou"])


def convert(folder, content, *options):
    """Saves `content` in the format of PyTorch 1.4, which that code asks for, and converts it."""
    torch.save(content, folder / "checkpoint.tar", _use_new_zipfile_serialization=False)
    output = ("--output", folder / "model.safetensors")
    return run("convert", folder / "checkpoint.tar", "--classes", "s3dis", "--fold", 0, *output, *options)


def test_a_converted_network_gives_their_logits_and_runs_in_the_segmenter(jittered, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(conversion, "_BACKGROUND_SCENES", 1)
    monkeypatch.setattr(backgrounds, "_BLOCKS", 2)
    content = {"iteration": 2000, "model_state_dict": their_weights("attmpti"), "IoU": np.float64(0.5)}
    assert convert(tmp_path, content, "--model", "attmpti", "--set", *SETTINGS) == 0
    checkpoint = Checkpoint.load(tmp_path / "model.safetensors")
    assert checkpoint.trained_on.endswith("chosen on the test classes")
    logits = PaperModel.network_of(checkpoint).eval()(jittered.blocks, jittered.masks)
    assert relative_error(logits[0], REFERENCE["attmpti.logits"]) < 1e-3

    xyz, rgb, label = toy_room(0)
    cloud = Cloud(xyz, rgb, pose=np.eye(4))
    segmenter = Segmenter(tmp_path / "model.safetensors", "cpu", voxel_size=0.04)
    segmenter.add_support("shelf", cloud, label > 0, exhaustive=True)
    assert iou(segmenter.segment(cloud).mask("shelf"), label > 0) > 0.8
    assert convert(tmp_path, content, "--model", "attmpti") == 1
    assert "--overwrite" in capsys.readouterr().err


def test_a_converted_encoder_starts_a_training_on_its_own_fold_only(dataset, tmp_path, capsys):
    weights = their_weights("mpti")
    encoder = {name.removeprefix("encoder."): weights[name] for name in weights if name.startswith("encoder.")}
    encoder["conv.layer.0.weight"][0] = 1e-40
    assert convert(tmp_path, {"params": encoder}) == 0
    converted = Checkpoint.load(tmp_path / "model.safetensors").tensors["mix.0.linear.weight"]
    assert not converted[0].any()
    assert torch.equal(converted[1:], encoder["conv.layer.0.weight"][1:, :, 0])

    command = ["train", dataset.folder, "--model", "protonet", "--from", tmp_path / "model.safetensors", *QUICK]
    command += ["--steps", 1, "--set", "episodes.ways=1", "--output", tmp_path / "trained.safetensors"]
    assert run(*command, "--fold", 1) == 1
    assert "was trained on door, floor" in capsys.readouterr().err
    assert run(*command, "--fold", 0) == 0


@pytest.mark.parametrize(
    ("changes", "options", "cause"),
    [
        ({}, (), "name it with --model"),
        ({}, ("--model", "mpti"), "no tensor linear_mapper.weight"),
        ({}, ("--model", "attmpti", "--set", "model.capsules=true"), "nothing like this model's"),
        ({"cross_align.weight": torch.ones(1)}, ("--model", "attmpti"), "the tensor cross_align.weight"),
        ({"encoder.edge_convs.0.layer.0.weight": torch.ones(64, 6, 1, 1)}, ("--model", "attmpti"), "(64, 6, 1, 1)"),
    ],
)
def test_another_network_is_not_half_converted(changes, options, cause, tmp_path, capsys):
    assert convert(tmp_path, {"model_state_dict": their_weights("attmpti") | changes}, *options) == 1
    assert cause in capsys.readouterr().err
    assert not (tmp_path / "model.safetensors").exists()
