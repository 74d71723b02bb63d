import json
import re
import shutil
from types import SimpleNamespace

import numpy as np
import pytest
from fs_pcseg_training import reproduce, stages
from fs_pcseg_training.data.episodes import Episode
from fs_pcseg_training.evaluation.objects import box_iou, match
from fs_pcseg_training.evaluation.scores import class_iou, false_rates, interval, mean_iou, object_scores, overlap
from training_helpers import QUICK, run

from fs_pcseg_ros.io.tables import table
from fs_pcseg_ros.models import DefaultModel


def of_classes(*classes):
    return Episode(classes, (), (), 0)


def test_iou_sums_points_over_episodes_and_leaves_out_the_background():
    first = overlap(np.array([1, 1, 2, 0, 1]), np.array([1, 0, 1, 0, -1]), 2)
    second = overlap(np.array([2] * 7 + [1]), np.array([2] * 7 + [1]), 2)
    counts, episodes = np.stack([first, second]), [of_classes(5, 8), of_classes(8, 5)]
    assert class_iou(counts, episodes) == {5: 80.0, 8: 50.0}
    assert mean_iou(counts, episodes) == 65.0


def test_the_interval_covers_the_truth_and_narrows_with_more_episodes():
    rng = np.random.default_rng(0)

    def bounds(count):
        return interval(
            np.stack([rng.integers(0, 81, (count, 1)), np.full((count, 1), 100)], 2), [of_classes(1)] * count
        )

    few = np.array([bounds(50) for _ in range(60)])
    assert 0.85 <= np.mean((few[:, 0] < 40) & (few[:, 1] > 40)) < 1
    assert np.ptp(bounds(800)) == pytest.approx(np.diff(few).mean() / 4, rel=0.2)


def test_an_object_counts_if_half_of_it_agrees_and_a_glimpsed_one_costs_nothing():
    true = np.repeat([1, 2, 2, 3, 0, 0], [200, 150, 150, 20, 50, 500])
    found = np.repeat([7, 8, 9, 4, 5, 0], [200, 150, 150, 20, 50, 500])
    assert match(found, true) == ([(7, 1)], 4, 2)


def test_object_scores_are_pooled_over_episodes():
    counts = np.array([[[5, 10, 0, 0, 0, 1, 1, 3, 0.8]], [[0, 4, 2, 0.1, 1, 0, 1, 0, 0]]])
    assert object_scores(counts, [of_classes(3)] * 2) == ({3: 40.0}, {3: 80.0})
    assert false_rates(counts) == (5.0, 50.0)


@pytest.mark.parametrize(("shift", "yaw", "expected"), [(0, 0, 1), (1, 0, 1 / 3), (0, np.pi / 2, 1 / 3), (3, 0, 0)])
def test_box_iou_is_by_volume(shift, yaw, expected):
    pose = np.eye(4)
    pose[:2] = [[np.cos(yaw), -np.sin(yaw), 0, shift], [np.sin(yaw), np.cos(yaw), 0, 0]]
    first, second = (SimpleNamespace(pose=each, size=np.array([2.0, 1, 0])) for each in (np.eye(4), pose))
    assert box_iou(first, second, least_side=0.04) == pytest.approx(expected, abs=0.01)


def test_a_class_name_cannot_break_the_table():
    assert table([("a", "b"), ("x|y\nz", "1")]).splitlines()[2] == r"| x\|y z | 1 |"


def evaluate(toy, folder, *options):
    assert run("evaluate", toy.folder, "--device", "cpu", "--json", folder / "r.json", "--overwrite", *options) == 0
    return json.loads((folder / "r.json").read_text())


@pytest.mark.parametrize(
    ("model", "protocol"),
    [("protonet", "uniform"), ("protonet", "paper"), ("protonet", "scene"), ("default", "uniform")],
)
def test_each_protocol_reports_and_only_the_leaky_one_is_marked(toy, model, protocol, tmp_path, capsys):
    report = evaluate(toy, tmp_path, "--model", model, "--protocol", protocol, "--fold", 0, "--episodes", 1)
    assert list(report["iou"]) == ["low", "red"] and report["miou"] > 30
    printed = capsys.readouterr().out
    assert f"{report['miou']:.1f}" in printed and ("by their labels" in printed) == (protocol == "paper")


def test_scenes_are_taught_by_one_object_and_scored_by_objects(toy, lesson, query, tmp_path, capsys):
    (tmp_path / "clouds").mkdir()
    for number, scene in enumerate((lesson, query)):
        labels = {"label": scene.mask("person").astype(np.int32), "instance": scene.instance}
        np.savez(tmp_path / f"clouds/{number}.npz", xyz=scene.cloud.xyz, pose=scene.cloud.pose, **labels)
    people = SimpleNamespace(folder=tmp_path / "data")
    assert run("prepare", "folder", tmp_path / "clouds", "--output", people.folder) == 0
    for marking in ("object", "click"):
        report = evaluate(people, tmp_path, "--protocol", "scene", "--teach", marking, "--ways", 1, "--episodes", 2)
        assert report["object_f1"]["1"] > 60 and report["box_iou"]["1"] > 60
        assert report["protocol"] == f"scene, taught by one {marking}" and "Object F1" in capsys.readouterr().out
    assert run("evaluate", people.folder, "--specific") == 1 and "only the protocol `scene`" in capsys.readouterr().err
    assert run("evaluate", toy.folder, "--protocol", "scene", "--teach", "click") == 1
    assert "`instance` field" in capsys.readouterr().err


def test_saved_episodes_give_the_same_scores(toy, tmp_path, capsys):
    saved, options = tmp_path / "episodes.json", ("--model", "protonet", "--ways", 3, "--shots", 2, "--episodes", 4)
    first = evaluate(toy, tmp_path, *options, "--seed", 7, "--save-episodes", saved)
    again = evaluate(toy, tmp_path, "--model", "protonet", "--load-episodes", saved)
    assert again == first | {"seed": None} and (again["ways"], again["shots"]) == (3, 2)
    assert run("evaluate", toy.folder, "--save-episodes", saved) == 1 and "--overwrite" in capsys.readouterr().err
    assert run("evaluate", toy.folder, "--protocol", "scene", "--load-episodes", saved) == 1
    assert "not a class, block or room" in capsys.readouterr().err


def test_a_table_is_resumed_and_a_changed_setting_is_run_anew(toy, tmp_path, monkeypatch):
    trained, train = [], stages.train
    monkeypatch.setattr(stages, "train", lambda model, *rest: (trained.append(model), train(model, *rest)))
    command = ["reproduce", "capsule", toy.folder, "--output", tmp_path, "--protocols", "uniform", "--folds", 0, *QUICK]
    command += ["--shots", 1, "--episodes", 2, "--set", "pretrain={steps: 1, batch: 2}", "--set", "train.steps=1"]
    assert run(*command, "--models", "protonet", "--ways", 1) == 0
    assert run(*command, "--models", "protonet", "mpti", "--ways", 1, 2) == 0
    assert trained == ["protonet", "mpti", "protonet", "mpti"] and len(list(tmp_path.glob("encoder*.safetensors"))) == 1
    assert len(re.findall(r"\| uniform .* \d+\.\d ± \d+\.\d ", (tmp_path / "table.md").read_text("utf-8"))) == 4
    assert run(*command, "--models", "mpti", "--ways", 1, "--set", "model.prototypes=3") == 0 and len(trained) == 5


@pytest.mark.parametrize("name", ["capsule-ablation", "scat-ablation"])
def test_each_row_of_an_ablation_is_another_model_beside_its_published_score(name, toy, tmp_path, monkeypatch):
    settings = set()

    def cell(model, recipe, dataset, fold, *_):
        settings.add(recipe.model)
        return SimpleNamespace(miou=40 + 10 * fold, interval=[(37, 43), (46, 54)][fold])

    monkeypatch.setattr(reproduce, "_cell", cell)
    index = (toy.folder / "dataset.json").read_text()
    (tmp_path / "dataset.json").write_text(index.replace('"toy"', '"s3dis"'))
    options = ("--set", "episodes={sampler: paper, select_on_test_classes: true}", "--protocols", "paper", "uniform")
    assert run("reproduce", name, tmp_path, "--output", tmp_path, "--device", "cpu", *options) == 0
    text = (tmp_path / "table.md").read_text("utf-8")
    figures = r"\| 40.0 ± 3.0 \| 50.0 ± 4.0 \| 45.0 ± 2.5 \|"
    assert len(settings) == 5
    assert len(re.findall(rf"\| paper, chosen on the test classes .*{figures} \d\d\.\d", text)) == 5
    assert len(re.findall(rf"\| uniform  .*{figures} +\|", text)) == 5


def test_scannet_runs_from_prepare_to_evaluate(data, tmp_path, capsys):
    (tmp_path / "scans").mkdir()
    for name in ("scene0000_00", "scene0001_00"):
        shutil.copy(data / f"scannet/{name}.npz", tmp_path / "scans")
    assert (
        run("prepare", "folder", tmp_path / "scans", "--classes", "scannet-benchmark", "--output", tmp_path / "data")
        == 0
    )
    command = [
        "reproduce",
        "capsule",
        tmp_path / "data",
        "--output",
        tmp_path / "table",
        "--models",
        "protonet",
        *QUICK,
    ]
    command += ["--folds", 0, "--ways", 2, "--shots", 1, "--episodes", 2]
    assert (
        run(*command, "--set", "pretrain={steps: 2, batch: 2, coarse: 1}", "--set", "train={steps: 2, coarse: 1}") == 0
    )
    assert "| 33.9 " in capsys.readouterr().out  # the published figure, beside its own


@pytest.mark.parametrize("protocol", ["uniform", "scene"])
def test_no_colour_reaches_the_model_when_it_is_taken_away(toy, protocol, tmp_path, monkeypatch):
    seen, encode = [], DefaultModel.encode
    monkeypatch.setattr(DefaultModel, "encode", lambda model, *given: seen.append(given[0]) or encode(model, *given))
    report = evaluate(toy, tmp_path, "--protocol", protocol, "--fold", 0, "--episodes", 1, "--no-colour")
    assert {cloud.scene.coloured for cloud in seen} == {False} and report["protocol"] == f"{protocol}, no colour"
