"""The scheduler alone, with stages that the test can hold up. Frames are strings such as "a1", of sensor "a"."""

import subprocess
import sys
import threading
import time
from collections import Counter, defaultdict

import numpy as np
import pytest

from fs_pcseg_ros.errors import InputError
from fs_pcseg_ros.ros.scheduler import Mailbox, Scheduler

PATIENCE = 30


class Rig:
    def __init__(self):
        self.scheduler = Scheduler(self)
        self.mailboxes = defaultdict(Mailbox)
        self.decoded, self.started, self.published = [], [], []
        self.model = threading.Semaphore(0)  # Each release lets one frame through the model.

    def decode(self, frame, requested):
        self.decoded.append(frame)
        if "malformed" in frame:
            raise InputError("it is malformed")
        return None if "unwanted" in frame and not requested else frame

    def label(self, frame):
        self.started.append(frame)
        assert self.model.acquire(timeout=PATIENCE)
        if "fatal" in frame:
            raise SystemExit("gone")
        return frame.upper()

    def publish(self, result):
        self.published.append(result.lower())

    def explain(self, error, doing):
        return str(error)

    def send(self, *frames):
        for frame in frames:
            self.scheduler.submit(self.mailboxes[frame[0]], frame)

    def counts(self, sensor=None):
        return self.scheduler.statistics(sensor and self.mailboxes[sensor]).counts

    def settled(self, sensor=None):
        counts = self.counts(sensor)
        return 2 * counts["received"] == sum(counts.values())

    def occupy_the_model(self):
        self.send("x0")
        until(lambda: self.started)

    def drain(self):
        self.model.release(10_000)
        until(self.settled)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.001)


@pytest.fixture
def rig():
    rig = Rig()
    rig.scheduler.start()
    yield rig
    rig.model.release(10_000)
    rig.scheduler.stop()


def test_it_imports_no_ros_and_no_torch():
    code = "import sys, fs_pcseg_ros.ros.scheduler; print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert not [name for name in modules if name in ("rclpy", "torch") or name.endswith((".msg", ".srv"))]


def test_a_sensors_newest_frame_wins(rig):
    rig.occupy_the_model()
    rig.send("a1", "a2", "a3")
    until(lambda: rig.counts("a")["dropped"] == 2)
    rig.drain()
    assert rig.published == ["x0", "a3"]


def test_one_sensors_frame_never_replaces_anothers(rig):
    rig.occupy_the_model()
    rig.send("a1", "b1", "c1", "b2", "c2", "b3")
    rig.drain()
    assert rig.published == ["x0", "a1", "b3", "c2"]


def test_sensors_of_very_different_rates_get_equal_turns(rig):
    rig.occupy_the_model()
    for turn in range(60):
        rig.send(f"a{turn}", *(f"b{turn}.{n}" for n in range(10)), f"c{turn}")
        until(lambda turn=turn: len(rig.decoded) >= turn + 2)
        rig.model.release()
        until(lambda turn=turn: len(rig.started) == turn + 2 < len(rig.decoded))  # The next one is decoded already.
    turns = Counter(frame[0] for frame in rig.started[1:])
    assert min(turns[sensor] for sensor in "abc") >= 19


def test_a_request_gets_its_sensors_next_frame_or_the_one_that_replaced_it(rig):
    rig.occupy_the_model()
    request = rig.scheduler.next_result(lambda frame: frame[0] == "b")
    cancelled = rig.scheduler.next_result(lambda frame: True)
    assert cancelled.cancel()
    rig.send("a1", "b1", "b2 unwanted")
    rig.drain()
    assert request.result(PATIENCE) == "B2 UNWANTED"


def test_an_error_costs_one_frame_and_is_held_against_its_sensor(rig):
    request = rig.scheduler.next_result(lambda frame: True)
    rig.send("a malformed", "b1", "c unwanted")
    rig.drain()
    with pytest.raises(InputError, match="malformed"):
        request.result(PATIENCE)
    assert rig.counts() == {"received": 3, "published": 1, "dropped": 0, "unwanted": 1, "rejected": 1}
    assert [rig.scheduler.statistics(rig.mailboxes[name]).problem for name in "ab"] == ["it is malformed", ""]
    assert not rig.scheduler.failed


def test_a_dead_thread_is_noticed(rig):
    rig.send("a fatal")
    rig.drain()
    until(lambda: rig.scheduler.failed)
    assert rig.scheduler.statistics().problem == "gone"


def test_throttling_holds_frames_back_until_it_ends(rig):
    rig.send("a1")
    rig.drain()
    with rig.scheduler.throttled(3600):
        rig.send("a2", "a3")
        time.sleep(0.05)
        assert rig.decoded == ["a1"]
    rig.drain()
    assert rig.decoded == rig.published == ["a1", "a3"]


def test_stopping_and_discarding_fail_their_requests_and_it_starts_again(rig):
    rig.send("x0")
    rig.drain()
    with rig.scheduler.throttled(3600):
        requests = [rig.scheduler.next_result(lambda frame, name=name: frame[0] == name) for name in "abc"]
        rig.send("a1", "b1")
        rig.scheduler.discard(rig.mailboxes["a"])
        assert [request.done() for request in requests] == [True, False, False]
        rig.scheduler.stop()
    assert all(isinstance(request.exception(0), InputError) for request in requests) and rig.settled()
    with pytest.raises(InputError, match="not active"):
        rig.scheduler.next_result(lambda frame: True)
    rig.scheduler.start()
    rig.send("b2")
    rig.drain()
    assert rig.published == ["x0", "b2"]


@pytest.mark.parametrize("seed", range(3))
def test_every_frame_is_counted_once_and_each_sensors_stay_in_order(rig, seed):
    rng = np.random.default_rng(seed)
    for number in range(600):
        rig.send(f"{rng.choice(list('abcd'))}{number:03} {rng.choice(['', '', '', 'malformed', 'unwanted'])}")
        if rng.random() < 0.2:
            rig.model.release()
            time.sleep(rng.uniform(0, 0.002))
    rig.drain()
    assert rig.counts()["received"] == 600 and rig.counts()["published"] == len(rig.published)
    for sensor in "abcd":
        published = [frame for frame in rig.published if frame[0] == sensor]
        assert published and published == sorted(set(published)) and rig.settled(sensor)
