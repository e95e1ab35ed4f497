"""The one error that users are meant to read."""


class InputError(Exception):
    """A file, setting or device is unusable. The message is one line that names the cause."""
