import json
import os
import socket
import subprocess
import sys

import numpy as np
import pytest
import torch
from fs_pcseg_training import loop, optimisers
from fs_pcseg_training.data.episodes import Episodes
from fs_pcseg_training.default import background, examples, narrowing, training
from helpers import colourless, iou
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator
from training_helpers import QUICK, run, toy_room

from fs_pcseg_ros import Cloud, Segmenter
from fs_pcseg_ros.models import WEIGHTS
from fs_pcseg_ros.models.checkpoint import Checkpoint


@pytest.fixture(scope="module")
def encoder(toy, tmp_path_factory):
    path = tmp_path_factory.mktemp("encoder") / "encoder.safetensors"
    assert run("pretrain", toy.folder, "--model", "mpti", "--fold", 0, "--steps", 60, "--output", path, *QUICK) == 0
    return path


def test_pretraining_learns_and_logs_its_curves(encoder):
    curves = EventAccumulator(str(encoder.with_suffix(".logs"))).Reload()
    assert [event.step for event in curves.Scalars("loss")] == [50, 60]
    assert curves.Scalars("accuracy")[-1].value > 0.9
    with pytest.raises(ValueError, match="only a pretrained encoder"):
        Segmenter(encoder)


def test_a_checkpoint_carries_its_data_and_loads_into_the_segmenter(toy, encoder, tmp_path):
    path = tmp_path / "model.safetensors"
    options = ("--model", "attmpti", "--from", encoder, "--fold", 0, "--steps", 12, "--set", "model.sigma=3")
    assert run("train", toy.folder, *options, "--output", path, *QUICK) == 0
    checkpoint = Checkpoint.load(path)
    assert checkpoint.trained_on == "toy, without the classes of fold 0"
    assert checkpoint.config["trained_classes"] == ["high", "green", "blue"]
    data = checkpoint.config["data"]
    assert (data["block_size"], data["min_points"], data["classes"]["folds"][0]) == (1, 200, ["low", "red"])

    segmenter, rooms = Segmenter(path, "cpu", voxel_size=0.04), [toy_room(seed) for seed in (10, 15)]
    clouds = [Cloud(xyz, rgb, pose=np.eye(4)) for xyz, rgb, _ in rooms]
    segmenter.add_support("red", clouds[0], rooms[0][2] == 3, exhaustive=True)
    assert iou(segmenter.segment(clouds[1]).mask("red"), rooms[1][2] == 3) > 0.8


def test_a_stopped_run_ends_exactly_where_an_unbroken_one_does(toy, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(loop, "_REPORT_EVERY", 1)
    monkeypatch.setattr(loop, "_SAVE_EVERY", 0)
    command = ("train", toy.folder, "--model", "capsule", "--steps", 4, "--set", "train.batch=2", *QUICK, "--output")
    assert run(*command, tmp_path / "unbroken.safetensors") == 0
    reached, factor = [], optimisers.rate_factor

    def stop_once_at_the_third_step(done, plateaus):
        reached.append(done)
        if len(reached) == 3:
            raise KeyboardInterrupt
        return factor(done, plateaus)

    monkeypatch.setattr(optimisers, "rate_factor", stop_once_at_the_third_step)
    output = tmp_path / "resumed.safetensors"
    assert run(*command, output) == 130 and not output.exists()
    assert run(*command, output, "--seed", 1) == 1 and "another recipe" in capsys.readouterr().err
    assert run(*command, output) == 0 and len(reached) == 5 and not output.with_suffix(".progress").exists()
    torch.testing.assert_close(
        Checkpoint.load(output).tensors, Checkpoint.load(tmp_path / "unbroken.safetensors").tensors
    )
    assert run(*command, output) == 1 and "--overwrite" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--model", "mpti", "--fold", 1), "was trained on blue, green, high"),
        (("--model", "capsule", "--fold", 0), "other layers"),
        (("--model", "default"), "cannot start from"),
        (("--model", "mpti", "--fold", 2), "no fold 2"),
        (("--model", "pointnet"), "one of default"),
        (("--model", "mpti", "--set", "episodes.ways=9"), "9-way"),
    ],
)
def test_training_that_cannot_be_right_is_refused(toy, encoder, options, cause, tmp_path, capsys):
    assert run("train", toy.folder, "--from", encoder, *options, "--output", tmp_path / "m", *QUICK) == 1
    assert cause in capsys.readouterr().err and not any(tmp_path.iterdir())


def test_choosing_on_the_test_classes_is_marked(toy, tmp_path, monkeypatch, capsys):
    few = Episodes.for_testing
    monkeypatch.setattr(Episodes, "for_testing", lambda self, _, seed, others=0: few(self, 1, seed, others))
    leaky = ("--set", "episodes={sampler: paper, select_on_test_classes: true}", "--set", "train.coarse=1")
    path = tmp_path / "m.safetensors"
    assert (
        run("train", toy.folder, "--model", "protonet", "--fold", 0, "--steps", 2, *leaky, "--output", path, *QUICK)
        == 0
    )
    assert Checkpoint.load(path).trained_on.endswith("leaks the label; chosen on the test classes")
    assert len(EventAccumulator(str(tmp_path / "m.logs")).Reload().Scalars("test_class_miou")) == 2
    assert run("evaluate", toy.folder, "--model", path) == 0 and "chosen on the test classes" in capsys.readouterr().out


def test_two_processes_train_one_model_and_share_an_evaluation(toy, tmp_path, capsys):
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    table = ["reproduce", "scat", toy.folder, "--models", "scat", "--protocols", "uniform", "--folds", 0, "--ways", 2]
    table += ["--shots", 1, "--episodes", 5, "--recipe", "short", "--set", "pretrain.steps=2", "--set", "train.steps=3"]
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node", 2, "--master-addr", "127.0.0.1"]
    command = [
        *torchrun,
        "--master-port",
        port,
        "-m",
        "fs_pcseg_training",
        *table,
        *QUICK,
        "--output",
        tmp_path / "two",
    ]
    environment = os.environ | {"GLOO_SOCKET_IFNAME": "lo"}
    done = subprocess.run(map(str, command), capture_output=True, text=True, env=environment, timeout=240)
    assert done.returncode == 0 and done.stdout.count("Training on 2 x cpu") == 2, done.stderr

    assert run(*table, *QUICK, "--output", tmp_path / "one") == 0
    (two,), (one,) = (list((tmp_path / name).glob("scat-*.safetensors")) for name in ("two", "one"))
    name = "head.classify.0.weight"
    assert not torch.equal(Checkpoint.load(two).tensors[name], Checkpoint.load(one).tensors[name])
    assert run("evaluate", toy.folder, "--model", two, "--episodes", 5, "--json", tmp_path / "alone.json") == 0
    alone, shared = (json.loads(path.read_text()) for path in (tmp_path / "alone.json", *two.parent.glob("*.json")))
    assert alone["iou"] == pytest.approx(shared["iou"], abs=1)


@pytest.fixture
def brief_default(monkeypatch):
    monkeypatch.setattr(background, "_SCENES", (("tabletop", "camera", 2),))
    monkeypatch.setattr(examples, "_POOL", 1)
    monkeypatch.setattr(training, "_IMPRINTED", 2)


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="Muon needs torch 2.9")
def test_the_default_model_pretrains_with_no_data(brief_default, lesson, tmp_path):
    path = tmp_path / "model.safetensors"
    assert run("pretrain", "--output", path, "--steps", 3, "--set", "pretrain.batch=1", "--device", "cpu") == 0
    segmenter = Segmenter(model=path, device="cpu")
    segmenter.add_support("floor", colourless(lesson), lesson.mask("floor"), exhaustive=True)
    assert np.mean(segmenter.segment(colourless(lesson)).mask("floor")[lesson.mask("floor")]) > 0.5


def test_the_default_model_is_fine_tuned_and_keeps_what_it_knew(brief_default, toy, lesson, query, tmp_path):
    path = tmp_path / "model.safetensors"
    assert run("train", toy.folder, "--fold", 0, "--steps", 4, "--output", path, "--device", "cpu") == 0
    tuned, shipped = Checkpoint.load(path), Checkpoint.load(WEIGHTS / "default.safetensors")
    assert tuned.trained_on.startswith("toy, without the classes of fold 0; before that, generated scenes only")
    assert not torch.equal(tuned.tensors["head.4.weight"], shipped.tensors["head.4.weight"])
    segmenter = Segmenter(model=path, device="cpu")
    segmenter.add_support("chair", colourless(lesson), lesson.mask("chair"), exhaustive=True)
    assert iou(segmenter.segment(colourless(query)).mask("chair"), query.mask("chair")) > 0.5


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="Muon needs torch 2.9")
def test_a_narrowed_head_keeps_what_the_wider_one_knew(brief_default, monkeypatch, lesson, tmp_path):
    monkeypatch.setattr(training, "_IMITATED", 8)
    monkeypatch.setattr(narrowing, "_STEPS", 400)
    path, options = tmp_path / "model.safetensors", ("--set", "head_width=48", "--set", "pretrain.learning_rate=1e-6")
    assert run("pretrain", "--from", "default", "--output", path, "--steps", 1, *options, "--device", "cpu") == 0
    assert Checkpoint.load(path).tensors["head.2.weight"].shape == (48, 48)
    pipelines = [Segmenter(model=model, device="cpu").pipeline for model in ("default", path)]
    wide, narrow = (each.features(each.prepare(colourless(lesson))).parts[0].float() for each in pipelines)
    assert (wide * narrow).sum(1).mean() > 0.7
