"""A point cloud message, with what the node knows about its arrival."""

from dataclasses import dataclass

from sensor_msgs.msg import PointCloud2

from ..io.transform_tree import nanoseconds

MAX_CLOCK_OFFSET = 10.0  # Times that lie more seconds apart than this are taken to be from different clocks.


@dataclass(frozen=True, eq=False)
class Frame:
    """One PointCloud2, from a topic or from a request."""

    message: PointCloud2
    # When it arrived on a topic, in nanoseconds on the node's clock. It is None for a request's cloud.
    received: int | None = None

    @property
    def frame_id(self) -> str:
        return str(self.message.header.frame_id)

    @property
    def stamp(self) -> int:
        """The header's stamp, in nanoseconds on the sensor's clock."""
        return nanoseconds(self.message.header.stamp)

    @property
    def seconds(self) -> float:
        """The header's stamp in seconds."""
        return self.stamp / 1e9

    @property
    def clock_problem(self) -> str:
        """A sentence that names the cure if the stamp is not from the node's clock, and otherwise an empty string."""
        unstamped = self.message.header.stamp.sec == 0
        if unstamped or self.received is None:
            return ""
        offset = (self.received - self.stamp) / 1e9
        if abs(offset) <= MAX_CLOCK_OFFSET:
            return ""
        return (
            f"the stamps of {self.frame_id!r} are from another clock, {'behind' if offset > 0 else 'ahead of'} the "
            "node's. Have the driver stamp with ROS time (for an Ouster, timestamp_mode TIME_FROM_ROS_TIME), "
            "synchronise the machines' clocks, or set use_sim_time alike on all nodes"
        )
