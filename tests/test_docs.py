"""The manual's examples run, its links lead somewhere, and its reference is complete.

An example may use the demo's files, or `cohort` with `height` in `traits.tsv` and `covars.tsv`.
"""

import re
import shlex
import subprocess
from dataclasses import fields
from pathlib import Path

import click
import pandas as pd
import pytest
from click.testing import CliRunner

import snpgrove
from snpgrove.cohort.filters import ERRCODES
from snpgrove.commands.cli import main
from snpgrove.option_checks import FLAGS, check_options, flag_name
from snpgrove.options import Options

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
# The other pages' commands need large cohorts or other formats, so they are only parsed.
WALKTHROUGHS = ("README", "tutorial", "results", "migrating", "prediction")
SHELL_TOOLS = ("cut", "head", "printf")
BLOCK = re.compile(r"^```(\w*)\n(.*?)^```|(?<=\n\n)((?:    [^\n]*\n)+)", re.MULTILINE | re.DOTALL)
REFERENCE = (ROOT / "docs" / "reference.md").read_text(encoding="utf-8")


def name_of(page):
    """With its folder, since a guide and its evidence may share a name."""
    return page.relative_to(ROOT).as_posix().removeprefix("docs/").removesuffix(".md")


each_page = pytest.mark.parametrize("page", PAGES, ids=name_of)


def examples(page):
    """In order, ("python", a block) and (a program's name, a command line)."""
    for language, fenced, indented in BLOCK.findall(page.read_text(encoding="utf-8")):
        if language == "python":
            yield language, fenced
        else:
            lines = (fenced + indented).replace("\\\n", " ").splitlines()
            yield from ((Path(line.split()[0]).name, line) for line in lines if line.strip())


def arguments(line):
    return shlex.split(line, comments=True)[1:]


def snpgrove_command(*words):
    outcome = CliRunner().invoke(main, words, catch_exceptions=False)
    assert outcome.exit_code == 0, outcome.output


def commands(group=main):
    for name in group.list_commands(None):
        command = group.get_command(None, name)
        yield from commands(command) if isinstance(command, click.Group) else [command]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The working directory of all examples."""
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("manual"))
        design = "--samples 300 --variants 900 --chromosomes 3 --loci 2 --out cohort"
        snpgrove_command("simulate", "cohort", *design.split())
        traits = pd.read_csv("cohort.pheno.tsv", sep="\t").rename(columns={"trait1": "height"})
        traits.to_csv("traits.tsv", sep="\t", index=False)
        covariates = traits[["FID", "IID"]].assign(age=20 + traits.index % 50, sex=traits.index % 2)
        covariates.to_csv("covars.tsv", sep="\t", index=False)
        snpgrove_command("demo", "--out", "demo")
        yield


@each_page
def test_examples_run(page, folder):
    names = {}
    for program, text in examples(page):
        if program == "python" and "\n" in text and "dask" not in text:
            exec(compile(text, str(page), "exec"), names)
        elif name_of(page) not in WALKTHROUGHS or text.strip() == "snpgrove demo --out demo":
            continue
        elif program == "snpgrove":
            snpgrove_command(*arguments(text))
        elif program in SHELL_TOOLS:
            subprocess.run(text, shell=True, check=True)


@each_page
def test_commands_have_valid_options(page):
    for words in (arguments(text) for program, text in examples(page) if program == "snpgrove"):
        if {"--help", "--version"} & set(words):
            continue
        command = main
        while isinstance(command, click.Group):
            command = command.get_command(None, words.pop(0))
        given = command.make_context(command.name, words).params
        check_options(**{name: value for name, value in given.items() if name in FLAGS})


def test_every_kind_of_example_is_found():
    programs = [program for program, _ in examples(ROOT / "docs" / "migrating.md")]
    assert programs == [*["plink2"] * 3, "snpgrove", "snpgrove", "python"]


@each_page
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def unlisted(names, heading="# Reference"):
    """The names that do not begin a piece of code within that section of the reference."""
    level = heading.split()[0]
    section = REFERENCE.partition(f"{heading}\n")[2].partition(f"\n{level} ")[0]
    return [name for name in names if not re.search(rf"`{re.escape(name)}[` (]", section)]


def test_the_reference_has_every_flag_and_no_other():
    options = [option for command in commands() for option in command.params]
    options = [option for option in options if isinstance(option, click.Option)]
    flags = {flag for option in options for flag in option.opts + option.secondary_opts}
    assert set(re.findall(r"`(--[\w-]+)", REFERENCE)) - {"--help", "--version"} == flags


@pytest.mark.parametrize("name", FLAGS)
def test_the_reference_has_each_flags_choices_and_default(name):
    (row,) = re.findall(rf"^\|[^|]*`{flag_name(name)}[` ].*", REFERENCE, re.MULTILINE)
    assert "\\|".join(FLAGS[name].choices) in row
    if (default := getattr(Options, name)) and default is not True:
        assert f"`{default}`" in row


def test_the_reference_has_every_file_column_and_attribute(folder):
    inputs = {"bfile": "cohort", "pheno": "traits.tsv", "genes": [("1", 1, 9, "A")]}
    result = snpgrove.run(**inputs, shortlist=5, out="PREFIX")
    trait = result["height"]
    files = [path.name.replace("height", "TRAIT") for path in result.files]
    assert unlisted([*files, *trait.dropped_samples], "## Files") == []
    assert unlisted([*trait.variants, *ERRCODES], "### Variants") == []
    assert unlisted(trait.loci, "### Loci") == []
    assert unlisted(trait.pairs, "### Pairs") == []
    assert unlisted(result.record, "### Record") == []
    names = [f"snpgrove.{name}" for name in snpgrove.__all__]
    names += [field.name for field in fields(result)]
    names += [name for name in dir(trait) if not name.startswith("_")]
    assert unlisted(names, "## Python") == []


def test_the_citation_and_changelog_name_this_version():
    assert f"\nversion: {snpgrove.__version__}\n" in (ROOT / "CITATION.cff").read_text("utf-8")
    assert f"\n## {snpgrove.__version__}\n" in (ROOT / "CHANGELOG.md").read_text("utf-8")
