class Error(RuntimeError):
    """The `qrace` program could not do what was asked. What the race had finished is in its log."""


class InputError(Error, ValueError):
    """A mistake in the arguments, the function or the data. The message says how to mend it."""
