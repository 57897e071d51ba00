"""Click options made from the definitions in `Options`, and help grouped by topic."""

from collections.abc import Callable
from itertools import groupby
from typing import Any

import click

from snpgrove.option_checks import FLAGS, flag_name
from snpgrove.options import Options

_METAVARS = {"integer": "N", "number": "X"}


def flags(*names: str, groups: tuple[str, ...] = ()) -> Callable[[Any], Any]:
    """Add these options of `run` to a command. One that is not given arrives as None."""
    chosen = [name for name, flag in FLAGS.items() if name in names or flag.group in groups]

    def decorate(function: Any) -> Any:
        for name in reversed(chosen):
            function = _option(name)(function)
        return function

    return decorate


def require_out(keywords: dict[str, Any]) -> None:
    if keywords["out"] is None:
        raise click.UsageError("--out PREFIX is needed, to name the files that are written.")


def _option(name: str) -> Callable[[Any], Any]:
    """Values stay text here, so that the command and Python share one set of checks."""
    flag, default = FLAGS[name], getattr(Options, name)
    if flag.kind == "switch":
        negation = "/--no-" + flag_name(name)[2:] if default else ""
        return click.option(flag_name(name) + negation, is_flag=True, default=None, help=flag.help)
    forms = [*flag.choices, flag.metavar or _METAVARS.get(flag.kind)]
    return click.option(
        flag_name(name),
        metavar="|".join(form for form in forms if form),
        multiple=flag.kind == "inputs",
        help=flag.help if default in (None, ()) else f"{flag.help} [{default}]",
    )


class GroupedCommand(click.Command):
    """Lists the options that most users need first, then the rest by topic."""

    ESSENTIALS = ("bfile", "vcf", "pheno", "pheno_name", "covar", "out")

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        ordered = sorted(self.params, key=lambda option: self._topic(option) != "Most runs")
        for topic, options in groupby(ordered, self._topic):
            records = [option.get_help_record(ctx) for option in options]
            with formatter.section(topic):
                formatter.write_dl([record for record in records if record], col_max=26)

    def _topic(self, option: click.Parameter) -> str:
        is_first = option.name in self.ESSENTIALS or option.name not in FLAGS
        return "Most runs" if is_first else FLAGS[str(option.name)].group
