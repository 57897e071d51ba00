"""The shell command that repeats a run."""

import shlex
from typing import Any

from snpgrove.option_checks import FLAGS, check_options, flag_name
from snpgrove.options import RUNNING_OPTIONS


def repeat_command(options: dict[str, Any]) -> str:
    """From the record's options: those that differ from the defaults or the preset, and the seed.

    Data that was given in memory appears as its type, such as <DataFrame>.
    """
    preset = options["preset"]
    implied = vars(check_options(preset=preset, model=options["model"])) | {
        "preset": None,
        "model": check_options(preset=preset).model,
        "seed": None,
    }
    words = ["snpgrove", "run"]
    for name, value in options.items():
        value = tuple(value) if isinstance(value, list) else value
        if value != implied[name] and name not in RUNNING_OPTIONS:
            words += _words(name, value)
    return shlex.join([*words, "--out", options["out"] or "scan"])


def _words(name: str, value: Any) -> list[str]:
    match FLAGS[name].kind:
        case "switch":
            return [flag_name(name if value else f"no_{name}")]
        case "inputs":
            return [word for item in value for word in (flag_name(name), str(item))]
        case "names":
            return [flag_name(name), ",".join(value)]
    return [flag_name(name), str(value)]
