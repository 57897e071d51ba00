"""The `snpgrove` command: its subcommands, console log and exit status."""

import logging
import os
import sys
from importlib import import_module

import click

from snpgrove.errors import InputError
from snpgrove.version import __version__

COMMANDS = ("run", "train", "predict", "demo", "structure", "subsets", "simulate")


class _Commands(click.Group):
    """Imports a subcommand only when it is used."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        return import_module(f"snpgrove.commands.{cmd_name}_command").command

    def invoke(self, ctx: click.Context) -> None:
        logger, console = logging.getLogger("snpgrove"), _Console()
        logger.setLevel(logging.INFO)
        logger.addHandler(console)
        try:
            super().invoke(ctx)
        except (InputError, OSError) as error:
            click.echo(f"Error: {error}", err=True)
            ctx.exit(2 if isinstance(error, InputError) else 1)
        except MemoryError:
            click.echo("Error: out of memory. Set --memory to what the job may use.", err=True)
            ctx.exit(1)
        except KeyboardInterrupt:
            click.echo("Stopped. The same command goes on from the saved work.", err=True)
            # The session has cleaned up, and an ordinary exit would wait for running fits.
            os._exit(1)
        finally:
            logger.removeHandler(console)


class _Console(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        prefix = "Warning: " if record.levelno >= logging.WARNING else ""
        # Looked up each time: a progress bar replaces the stream to print above itself.
        print(prefix + record.getMessage(), file=sys.stderr)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="snpgrove")
def main() -> None:
    """Genome-wide association with random forests and gradient boosting.

    Start with `snpgrove demo --out demo`, then see `snpgrove run --help`.
    """
