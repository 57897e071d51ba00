"""Loose keywords in, checked options out, with a preset's settings filled in."""

import difflib
import numbers
import os
from dataclasses import fields, replace
from typing import Any

from snpgrove.errors import InputError
from snpgrove.options import Flag, Options

FLAGS: dict[str, Flag] = {field.name: field.metadata["flag"] for field in fields(Options)}

# Anything smaller was meant for single variants.
LEAST_ALPHA = 1e-4

_PLAIN_FILTERS = {"geno": 0.2, "mind": 1.0, "hwe": 0.0, "min_info": 0.0}


def _flags_of(*groups: str) -> list[str]:
    return [name for name, flag in FLAGS.items() if flag.group in groups]


# The options of `run` that the other entry points take.
_RUNNING = ["out", "threads", "memory"]
READ_FLAGS = [*_flags_of("Genotypes"), "keep", "remove", "extract", "exclude", "chr", "threads"]
PREDICT_FLAGS = [*_flags_of("Genotypes"), "covar", "keep", "remove", *_RUNNING]
TRAIN_FLAGS = _flags_of("Genotypes", "Traits", "Covariates", "Filters", "Quality")
TRAIN_FLAGS += ["pcs", "structure_extract", "remove_outliers", *_RUNNING, "seed", "scheduler"]

_ANY_PAPER = {"pairs": False, "merge_copies": False, "bins": 255} | _PLAIN_FILTERS
PRESETS: dict[str, dict[str, Any]] = {
    "zhao2012": _ANY_PAPER
    | {"model": "rf", "structure": "pca", "pcs": 10, "trait_link": "identity"}
    | {"subsets": "off", "maf_correction": "none"},
    "walters2012": _ANY_PAPER
    | {"model": "gbm", "structure": "none", "maf_correction": "pcv"}
    | {"subsets": 300, "subset_rounds": 1, "subset_block": 5, "subset_r": 0.1},
}
_PRESET_MODELS: dict[tuple[str, str], dict[str, Any]] = {
    ("zhao2012", "rf"): {"trees": 1000, "importance": "permutation-scaled"},
    ("walters2012", "gbm"): {"trees": 3000, "shrinkage": 0.001, "splits": 2, "bag_fraction": 0.5},
    ("walters2012", "rf"): {"trees": 5000, "mtry": 0.1},
}
_MODEL_OPTIONS = {
    "rf": ("mtry", "class_weights", "cutoff"),
    "gbm": ("shrinkage", "splits", "bag_fraction"),
}


def flag_name(name: str) -> str:
    return "--" + name.replace("_", "-")


def check_options(**keywords: Any) -> Options:
    """Options from the keywords that a user gave. None means not given."""
    given = {name: _parse(name, value) for name, value in keywords.items() if value is not None}
    asked_for_axes = given.get("pcs", "auto") not in ("auto", 0)
    if given.get("all_pairs") and not given.setdefault("pairs", True):
        raise InputError("--all-pairs and --no-pairs contradict each other. Leave one out.")
    if preset := given.get("preset"):
        given = PRESETS[preset] | given
        given = _PRESET_MODELS.get((preset, given["model"]), {}) | given
    # A named correction means that model alone, unless a background is asked for too.
    if given.get("structure", "auto") != "auto":
        given = {"background": "none"} | given
    options = Options(**given)
    if asked_for_axes and options.structure == "none":
        raise InputError("--pcs has no effect under --structure none. Add --structure pca.")
    if options.similarity != Options.similarity and options.structure not in ("mds", "phylo"):
        raise InputError("--similarity belongs to --structure mds or phylo. Add one of them.")
    if options.alpha < LEAST_ALPHA:
        raise InputError(
            f"--alpha is {options.alpha:g}, but it is the chance of any false locus in the genome, "
            f"such as 0.05, and must be at least {LEAST_ALPHA:g}. For a threshold on each "
            f"variant's P, use --p-threshold {options.alpha:g}."
        )
    _check_model(options)
    return options


def check_options_among(names: list[str], function: str, keywords: dict[str, Any]) -> Options:
    """Like `check_options`, for a function that would ignore the other options."""
    if others := [name for name in keywords if name in FLAGS and name not in names]:
        raise InputError(f"{others[0]} is an option of run, but not of {function}. Leave it out.")
    return check_options(**keywords)


def without_inputs(options: Options) -> Options:
    """What a worker may be sent: the inputs can be whole arrays."""
    inputs = [name for name, flag in FLAGS.items() if flag.kind in ("input", "inputs")]
    return replace(options, **{name: getattr(Options, name) for name in [*inputs, "scheduler"]})


def check_trait_options(options: Options, name: str, binary: bool, has_covariates: bool) -> None:
    """Refuse options that do not suit a trait, before any work is spent on it."""
    if options.trait_link == "logit" and not binary:
        raise InputError(
            f"--trait-link logit needs a binary trait, but {name} is quantitative. "
            "Leave the option out."
        )
    is_raw = options.structure == "none" and options.maf_correction in ("none", "pcv")
    if (options.class_weights or options.cutoff) and (has_covariates or not (binary and is_raw)):
        raise InputError(
            f"--class-weights and --cutoff need classification trees, but {name} gets regression "
            "trees. Use a binary trait with --structure none, no covariates and --maf-correction "
            "none or pcv, or leave the options out."
        )


def _parse(name: str, value: Any) -> Any:
    if name not in FLAGS:
        near = difflib.get_close_matches(name, FLAGS, 1)
        hint = f"Did you mean {near[0]}?" if near else "See `snpgrove run --help`."
        raise InputError(f"There is no option named {name}. {hint}")
    flag = FLAGS[name]
    match flag.kind:
        case "inputs":
            several = value if isinstance(value, list | tuple) else (value,)
            return tuple(_path_as_text(item) for item in several)
        case "names":
            return _names(value)
        case "integer" | "number":
            return _number(name, flag, value)
        case "choice" if value not in flag.choices:
            raise _refusal(name, value, "one of " + ", ".join(flag.choices))
        case "switch" if value not in (True, False):
            raise _refusal(name, value, "True or False")
    return _path_as_text(value)


def _path_as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _names(value: Any) -> tuple[str, ...]:
    """Text is split at commas; the items of a list are taken whole."""
    if isinstance(value, str):
        value = [name.strip() for name in value.split(",") if name.strip()]
    elif isinstance(value, numbers.Number):
        value = [value]
    return tuple(str(name) for name in value)


def _number(name: str, flag: Flag, value: Any) -> Any:
    if value in flag.choices:
        return value
    least, most = flag.bounds
    whole = flag.kind == "integer"
    needed = "a whole number" if whole else "a number"
    needed += f" of at least {least:g}" if most == float("inf") else f" from {least:g} to {most:g}"
    needed += "".join(f", or {word}" for word in flag.choices)
    try:
        number = int(str(value)) if whole else float(value)
    except (TypeError, ValueError):
        raise _refusal(name, value, needed) from None
    if not least <= number <= most:
        raise _refusal(name, value, needed)
    return number


def _refusal(name: str, value: Any, needed: str) -> InputError:
    return InputError(f"{flag_name(name)} is {value!r}, but must be {needed}.")


def _check_model(options: Options) -> None:
    """Refuse settings that the chosen model would ignore."""
    other = "rf" if options.model == "gbm" else "gbm"
    misplaced = [flag_name(name) for name in _MODEL_OPTIONS[other] if getattr(options, name)]
    if options.model == "gbm" and options.importance != "gain":
        misplaced.append(f"--importance {options.importance}")
    if misplaced:
        raise InputError(
            f"{misplaced[0]} belongs to --model {other}, but the model is {options.model}. "
            f"Add --model {other}, or leave the option out."
        )
    if options.mtry is not None and options.mtry > 1 and options.mtry % 1:
        raise _refusal("mtry", options.mtry, "a whole number, or a share below 1")
    for name in ("class_weights", "cutoff"):
        shares = getattr(options, name)
        if shares and len(shares) != 2:
            raise _refusal(name, ",".join(shares), "two numbers, for controls and for cases")
        for share in shares:
            _number(name, Flag("", "", "number", bounds=(1e-9, 1e9)), share)
