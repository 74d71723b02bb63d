"""Where a robot's TF may be published."""

from pathlib import PurePosixPath

TF_TOPICS = ("tf", "tf_static")


def tf_namespaces(namespace: str) -> list[str]:
    """Return a namespace and those around it, innermost first: "/robot/front", "/robot" and "".

    tf2_ros listens on /tf alone, but Nav2 moves the TF of a robot with a namespace to /NAMESPACE/tf.
    """
    path = PurePosixPath("/", namespace)
    return [str(outer).rstrip("/") for outer in (path, *path.parents)]
