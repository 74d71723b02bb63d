class TransformException(Exception):
    """The base of every failure to look up a transform."""


class ConnectivityException(TransformException):
    """The two frames are in different trees."""


class ExtrapolationException(TransformException):
    """The time is outside the span of a transform between the two frames."""


class InvalidArgumentException(TransformException):
    """A frame's name is empty or starts with a slash."""


class LookupException(TransformException):
    """A frame is unknown."""
