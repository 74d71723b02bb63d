"""Whatever the optimised path does, frames are labelled, and memory comes back."""

import gc
import threading

import numpy as np
import pytest
import torch

from fs_pcseg_ros import Cloud, Segmenter
from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.kernels import dispatch
from fs_pcseg_ros.kernels.convolve import gather_linear
from fs_pcseg_ros.runtime import graphs
from fs_pcseg_ros.runtime.device import choose_device, is_lost
from fs_pcseg_ros.runtime.graphs import Graphs, Padded
from fs_pcseg_ros.runtime.transfers import Download

CUDA = torch.device("cuda", 0)
WALL = Cloud(np.stack([*np.mgrid[-0.4:0.4:0.01, -0.4:0.4:0.01], np.ones((80, 80))], -1), pose=np.eye(4))


def captured(owner, rows=3):
    for _ in range(2):
        owner.run(torch.neg, torch.ones(rows, device=CUDA))
    return owner


def test_a_replay_sees_its_own_padded_input_and_keeps_its_own_output(gpu):
    owner = Graphs(CUDA)
    results = [owner.run(torch.cumsum, Padded(torch.ones(rows, device=CUDA), 4), 0) for rows in (4, 3, 2, 1)]
    assert len(owner) == 1
    assert [result.tolist() for result in results] == [[1, 2, 3, 4], [1, 2, 3, 3], [1, 2, 2, 2], [1, 1, 1, 1]]


def test_a_download_is_free_after_a_later_one_has_been_waited_for(gpu):
    first, second = (Download((torch.full((3,), n, device=CUDA), torch.tensor(True, device=CUDA))) for n in (1, 2))
    with gpu.counting() as cost:
        assert [part.tolist() for part in (*second.result(), *first.result())] == [[2] * 3, True, [1] * 3, True]
    assert cost.syncs.total() == 1


def test_after_a_failed_capture_frames_are_labelled_without_graphs(gpu, caplog):
    segmenter = Segmenter(device="cuda", voxel_size=0.08)
    segmenter.teach("wall", WALL, mask=WALL.xyz[..., 0] > 0)
    gpu.fails_captures = True
    results = [segmenter.segment(WALL).labels for _ in range(3)]
    assert results[0].any() and all(np.array_equal(labels, results[0]) for labels in results)
    assert caplog.text.count("a capture failed") == 1
    assert torch.cuda.current_stream().number < 0 and gc.isenabled() and not len(segmenter.pipeline.graphs)


def test_graphs_can_be_switched_off(gpu, monkeypatch):
    monkeypatch.setenv("FS_PCSEG_DISABLE", "graphs")
    assert not len(captured(Graphs(CUDA)))
    monkeypatch.setenv("FS_PCSEG_DISABLE", "grahps")
    with pytest.raises(InputError, match="grahps"):
        Graphs(CUDA)


def test_an_unusable_gpu_is_passed_over_by_auto_and_refused_by_name(gpu, caplog):
    assert choose_device("auto") == CUDA
    gpu.error = "CUDA error: no kernel image is available for execution on the device"
    assert choose_device("auto").type == "cpu"
    assert caplog.text.count("no kernel image") == 1
    with pytest.raises(InputError, match="no kernel image"):
        choose_device("cuda")


def test_running_out_of_memory_is_not_blamed_on_the_weights(monkeypatch):
    def fail(*_):
        raise torch.OutOfMemoryError("CUDA out of memory")

    for target in ("dinov2.Dinov2._fold", "default.model.Encoder"):
        monkeypatch.setattr(f"fs_pcseg_ros.models.{target}", fail)
        with pytest.raises(torch.OutOfMemoryError):
            Segmenter(device="cpu").warm_up()


@torch.no_grad()
def test_a_lost_context_is_told_from_a_broken_kernel(gpu, monkeypatch):
    def lose_context(*_):
        gpu.error = "CUDA error: an illegal memory access was encountered"
        raise RuntimeError(gpu.error)

    pytest.importorskip("triton")
    monkeypatch.setattr(dispatch, "runs_triton", lambda _: True)
    monkeypatch.setattr("fs_pcseg_ros.kernels.convolve_triton.gather_linear", lose_context)
    assert not is_lost(CUDA)
    with pytest.raises(RuntimeError, match="illegal memory access"):
        gather_linear(torch.ones(2, 2, device=CUDA))
    assert is_lost(CUDA) and not gather_linear.broken


def test_closing_frees_the_graphs_and_dropping_frees_the_rest_without_the_collector(gpu):
    def use():
        segmenter = Segmenter(device="cuda", voxel_size=0.08)
        segmenter.teach("wall", WALL, mask=WALL.xyz[..., 0] > 0)
        segmenter.segment(WALL)
        assert len(gpu.graphs) > 3
        segmenter.close()
        assert not gpu.graphs

    use()  # This makes the constant tables, which stay.
    gc.collect()
    before = gpu.live_bytes
    gc.disable()
    try:
        use()
        assert gpu.live_bytes == before
    finally:
        gc.enable()


def test_an_owners_graphs_share_a_stream_and_a_pool_that_no_other_owner_has(gpu, caplog):
    owners = [captured(captured(Graphs(CUDA)), rows=5) for _ in range(33)]
    assert len({graph.stream for graph in gpu.graphs}) == len({graph.pool() for graph in gpu.graphs}) == 32
    assert [len(owner) for owner in owners] == [2] * 32 + [0]
    owners[7].close()
    assert len(captured(Graphs(CUDA))) == 1


def test_no_thread_replays_while_another_captures(gpu):
    others_could_enter = []

    def probe(values):
        if gpu.capturing is not None:
            other = threading.Thread(target=lambda: others_could_enter.append(graphs._lock.acquire(blocking=False)))
            other.start()
            other.join()
        return values + 1

    owner = Graphs(CUDA)
    for _ in range(2):
        owner.run(probe, torch.ones(1, device=CUDA))
    assert others_could_enter == [False]


def test_a_caller_on_its_own_stream_waits_for_the_replay_before(gpu):
    owner, own = captured(Graphs(CUDA)), torch.cuda.Stream()
    with torch.cuda.stream(own):
        captured(owner)
    assert own.waited_for == [torch.cuda.current_stream().number]
