"""The error for trouble that the caller can mend."""


class InputError(ValueError):
    """A cloud, file, request or setting cannot be used. The message names the cause.

    The commands and the node report it in one line. Any other `ValueError` is a bug, and gets a traceback.
    """
