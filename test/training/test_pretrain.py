from dataclasses import replace

import numpy as np
import pytest
import torch
from fs_pcseg_training import background, pretrain
from fs_pcseg_training.main import main
from fs_pcseg_training.recipes import RECIPES, Recipe
from helpers import CPU, colourless

from fs_pcseg_ros import Segmenter

pytestmark = pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="training needs torch 2.9")


@pytest.fixture(autouse=True)
def restore_threads():
    threads = torch.get_num_threads()
    yield
    torch.set_num_threads(threads)


def test_a_stopped_run_resumes_and_its_checkpoint_loads(tmp_path, monkeypatch, lesson, capsys):
    monkeypatch.setitem(RECIPES, "short", Recipe(steps=3, scenes_per_step=1))
    monkeypatch.setattr(pretrain, "_SAVE_EVERY", 1)
    monkeypatch.setattr(background, "_SCENES", (("tabletop", "camera", 2),))
    output = tmp_path / "model.safetensors"
    command = ["pretrain", "--output", str(output), "--device", "cpu"]
    reached, schedule = [], pretrain._schedule

    def interrupt_the_second_step(done):
        reached.append(done)
        if done == 0.5 and reached.count(done) == 1:
            raise KeyboardInterrupt
        return schedule(done)

    monkeypatch.setattr(pretrain, "_schedule", interrupt_the_second_step)
    assert main(command) == 130
    with pytest.raises(ValueError, match="other settings"):
        pretrain.pretrain(replace(RECIPES["short"], seed=1), CPU, output.with_suffix(".progress"))
    first_step = reached.count(reached[0])
    assert main(command) == 0
    assert reached.count(reached[0]) == first_step
    assert list(tmp_path.iterdir()) == [output]

    segmenter = Segmenter(model=output, device="cpu")
    segmenter.add_support("floor", colourless(lesson), lesson.mask("floor"), exhaustive=True)
    assert np.mean(segmenter.segment(colourless(lesson)).mask("floor")[lesson.mask("floor")]) > 0.5
    assert main(command) == 1
    assert "--overwrite" in capsys.readouterr().err
