import pytest
import torch
from helpers import CPU, colourless, iou, prepared

from fs_pcseg_ros import Cloud, Segmenter
from fs_pcseg_ros.geometry import chunks
from fs_pcseg_ros.geometry.pyramid import build_pyramid, pad_pyramid
from fs_pcseg_ros.models import WEIGHTS, load_model
from fs_pcseg_ros.models.checkpoint import Checkpoint
from fs_pcseg_ros.models.default import encoder
from fs_pcseg_ros.models.default.descriptors import describe
from fs_pcseg_ros.models.default.shape import ShapeConfig, ShapeNet
from fs_pcseg_ros.runtime.device import runs_int8


@torch.no_grad()
def shape_features(voxels, extra_rows):
    torch.manual_seed(0)
    pyramid = build_pyramid(voxels)
    pyramid = pad_pyramid(pyramid, [len(level.cells) + extra_rows for level in pyramid])
    centroids = chunks.pad_rows(voxels.centroids, len(voxels) + extra_rows)
    size = torch.tensor(voxels.size)
    descriptors = describe(pyramid, centroids, voxels.top, size, torch.float32)
    return ShapeNet(ShapeConfig())(pyramid, descriptors)[1 : len(voxels)]


def test_padding_and_batching_change_nothing(lesson, monkeypatch):
    voxels = prepared(colourless(lesson), 0.08).voxels
    plain = shape_features(voxels, 0)
    assert torch.allclose(shape_features(voxels, 777), plain, atol=1e-3)
    monkeypatch.setattr(chunks, "CPU_BATCH", 500)
    assert torch.allclose(shape_features(voxels, 0), plain, atol=1e-3)


@pytest.mark.parametrize("kind", ["organised", "unorganised", "scan"])
def test_no_tensor_is_made_on_the_default_device(segmenter, lesson, kind, monkeypatch):
    """On a GPU, such a tensor would be on the wrong device. Here the default is made the wrong one."""
    monkeypatch.setattr("fs_pcseg_ros.models.default.views.scan.PATCHES", 4)
    xyz, rgb = lesson.cloud.xyz, lesson.cloud.rgb
    flat = xyz.reshape(-1, 3) + (100 if kind == "scan" else 0)
    cloud = Cloud(xyz, rgb) if kind == "organised" else Cloud(flat, rgb.reshape(-1, 3))

    def use():
        segmenter.clear_supports()
        encoded = segmenter.encode(cloud)
        segmenter.add_support("thing", encoded, segmenter.select(encoded, [cloud.xyz[cloud.valid][-1]]))
        segmenter.add_support("cut-out", Cloud(xyz[lesson.mask("table")]))
        return segmenter.segment(encoded).mask("thing")

    expected = use()  # this also makes the constant tables, which are built on the host
    with torch.device("meta"):
        assert iou(use(), expected) == 1


@pytest.mark.parametrize("dtype", [torch.bfloat16, torch.float16])
def test_reduced_precision_agrees_with_float32(dtype, lesson, monkeypatch):
    cloud, features = prepared(lesson.cloud, 0.16), []
    monkeypatch.setattr("fs_pcseg_ros.models.default.views.camera.PATCHES", 20)  # float16 is slow on most processors
    monkeypatch.setenv("FS_PCSEG_DISABLE", "int8")
    for precision in (torch.float32, dtype):
        monkeypatch.setattr(encoder, "fast_dtype", lambda _, precision=precision: precision)
        with torch.inference_mode():
            features.append(load_model("default", CPU).encode(cloud))
    for exact, fast in zip(features[0].parts, features[1].parts, strict=True):
        assert (exact * fast).sum(1)[1:].mean() > 0.995


@pytest.mark.skipif(not runs_int8(CPU), reason="needs an x86 processor")
@pytest.mark.parametrize("saturates", [False, True], ids=["this processor", "without VNNI"])
def test_integers_agree_with_float32(saturates, lesson, monkeypatch):
    if saturates:
        monkeypatch.setattr("fs_pcseg_ros.kernels.int8._saturates", lambda: True)
    cloud, features = prepared(lesson.cloud, 0.08), []
    for disabled in ("int8 half", ""):
        monkeypatch.setenv("FS_PCSEG_DISABLE", disabled)
        with torch.inference_mode():
            features.append(load_model("default", CPU).encode(cloud))
    for exact, fast in zip(features[0].parts[:2], features[1].parts, strict=False):
        assert 0.98 < torch.cosine_similarity(exact, fast.float())[1:].mean() < 1


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_agrees_with_the_cpu_and_with_itself(lesson, query):
    masks = []
    for device in ("cpu", "cuda", "cuda"):
        segmenter = Segmenter(device=device)
        segmenter.warm_up()
        segmenter.add_support("chair", lesson.cloud, lesson.mask("chair"))
        masks.append(segmenter.segment(query.cloud).mask("chair"))
    assert iou(masks[0], masks[1]) > 0.95
    assert iou(masks[1], masks[2]) == 1


def test_checkpoints_describe_themselves_and_bad_ones_are_refused(tmp_path, monkeypatch):
    checkpoint = Checkpoint.load(WEIGHTS / "default.safetensors")
    assert "generated scenes" in checkpoint.trained_on
    path = tmp_path / "model.safetensors"
    path.write_bytes(b"not a model")
    with pytest.raises(ValueError, match="not an fs_pcseg_ros checkpoint"):
        load_model(path, CPU)
    Checkpoint("default", checkpoint.config, "", {"stray": torch.ones(1)}).save(path)
    with pytest.raises(ValueError, match="Missing key"):
        load_model(path, CPU)
    with monkeypatch.context() as later:
        later.setattr("fs_pcseg_ros.models.checkpoint.FORMAT_VERSION", 2)
        checkpoint.save(path)
    with pytest.raises(ValueError, match="format 2"):
        load_model(path, CPU)
