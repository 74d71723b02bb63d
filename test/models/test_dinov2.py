import os
import subprocess
import sys

import pytest
import torch
from helpers import CPU, colourless

from fs_pcseg_ros import Segmenter
from fs_pcseg_ros.models import hub
from fs_pcseg_ros.models.dinov2 import Dinov2


@torch.no_grad()
def test_it_matches_the_reference_implementation(lesson):
    transformers = pytest.importorskip("transformers")
    reference = transformers.AutoModel.from_pretrained(hub.REPOSITORY, revision=hub.REVISION)
    image = torch.from_numpy(lesson.cloud.rgb[:140, :196]).permute(2, 0, 1)[None].contiguous() / 255
    mean, std = torch.tensor([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])[..., None, None]
    expected = reference((image - mean) / std).last_hidden_state[:, 1:].view(1, 10, 14, 384)
    assert torch.allclose(Dinov2(hub.find_image_model(), CPU, torch.float32)(image), expected, atol=5e-3)


def test_a_folder_without_it_stops_colour_and_only_colour(tmp_path, lesson):
    segmenter = Segmenter(device="cpu", image_model=tmp_path)
    segmenter.add_support("chair", colourless(lesson), lesson.mask("chair"))
    with pytest.raises(OSError, match="fs-pcseg download"):
        segmenter.segment(lesson.cloud)
    (tmp_path / hub.FILE).write_bytes(b"cut short")
    with pytest.raises(ValueError, match="does not hold the weights"):
        segmenter.segment(lesson.cloud)
    hub.copy_image_model(tmp_path)
    assert segmenter.segment(lesson.cloud).labels.any()


def test_offline_with_no_cache_it_says_what_to_do(tmp_path):
    environment = os.environ | {"HF_HUB_OFFLINE": "1", "HF_HUB_CACHE": str(tmp_path)}
    code = "import sys; from fs_pcseg_ros.cli.main import main; sys.exit(main(['download']))"
    done = subprocess.run([sys.executable, "-c", code], env=environment, capture_output=True, text=True)
    assert done.returncode == 1
    assert "could not be downloaded" in done.stderr
    assert "Traceback" not in done.stderr
