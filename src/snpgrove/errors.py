"""The error that users can act on."""


class InputError(ValueError):
    """A fault in the input or options. The message says what was found, needed and what to do."""
