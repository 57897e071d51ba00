"""The version, apart so that the build and the command read it without heavy imports."""

__version__ = "0.1.0"
