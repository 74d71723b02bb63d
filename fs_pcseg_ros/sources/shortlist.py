"""Which frames of a long recording are worth encoding, and which of those are kept for testing."""

import numpy as np

_MOST_FRAMES = 40
_MOST_POINTS = 20_000_000  # in all of them, since they stay in memory
_TEST_EVERY = 5


def shortlist(counts: np.ndarray, sizes: np.ndarray) -> list[int]:
    """The numbers of some frames, ascending, that show every class and lie far apart in the recording.

    `counts` is (frames, classes): how many points of each class a frame has. `sizes` is how many it has in all.
    """
    shows = counts > 0
    unused = shows.sum(1) > 0
    chosen: list[int] = []
    while unused.any():
        shown = np.where(shows[unused].any(0), shows[chosen].sum(0), np.inf)
        rarest = int(shown.argmin())
        if not shown[rarest]:
            frame = counts[:, rarest].argmax()
        elif len(chosen) < _MOST_FRAMES and sizes[chosen].sum() < _MOST_POINTS:
            candidates = np.flatnonzero(shows[:, rarest] & unused)
            frame = candidates[np.abs(candidates[:, None] - chosen).min(1).argmax()]
        else:
            break
        chosen.append(int(frame))
        unused[frame] = False
    return sorted(chosen)


def frames_to_test_on(counts: np.ndarray) -> list[int]:
    """One row of `counts` in five, but never the frame that shows a class best."""
    best = set(counts.argmax(0)[counts.any(0)])
    left_out = []
    for end in range(_TEST_EVERY, len(counts) + 1, _TEST_EVERY):
        left_out += [row for row in range(end - _TEST_EVERY, end) if row not in best][-1:]
    return left_out
