"""The version, apart so that the build and the command read it without heavy imports."""

__version__ = "0.2.0"
