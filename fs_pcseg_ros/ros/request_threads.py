"""The threads on which requests are handled, so that the executor's thread goes on receiving frames and TF."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from ..runtime.openmp import then_release_team

_MAX_WAITING = 8  # So many requests can wait for a frame at once. Further ones wait for them.


class RequestThreads:
    """Runs the work of services and clicks. A job must report its own errors."""

    def __init__(self) -> None:
        self._computing = ThreadPoolExecutor(1, "requests")
        self._waiting = ThreadPoolExecutor(_MAX_WAITING, "waiting")

    def in_turn(self, job: Callable[[], None]) -> Future[None]:
        """Run a job that computes or changes the store, after all such jobs that came before it."""
        return self._computing.submit(then_release_team, job)

    def aside(self, job: Callable[[], None]) -> Future[None]:
        """Run a job that mostly waits, without holding up those that compute."""
        return self._waiting.submit(then_release_team, job)

    def close(self) -> None:
        """Finish the jobs that have begun, and cancel the others."""
        for pool in (self._computing, self._waiting):
            pool.shutdown(cancel_futures=True)
