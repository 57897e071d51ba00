"""The source keeps the layout of docs/architecture.md."""

import ast
import re
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
SOURCE = ROOT / "src/snpgrove"
LAYERS = re.findall(
    r"^\| `(\w+)(?:/|\.py)` \|", (ROOT / "docs/architecture.md").read_text("utf-8"), re.M
)
MODULES = sorted(path for path in SOURCE.rglob("*.py") if not path.name.startswith("__"))
MOST_SIDE_BY_SIDE = 16


def layer(path):
    return path.relative_to(SOURCE).parts[0].removesuffix(".py")


def nodes(path):
    return ast.walk(ast.parse(path.read_text("utf-8")))


def imported_layers(path):
    for node in nodes(path):
        names = [alias.name for alias in getattr(node, "names", []) if isinstance(alias, ast.alias)]
        if isinstance(node, ast.ImportFrom):
            names = [f"{node.module}.{name}" for name in names]
        yield from (name.split(".")[1] for name in names if name.startswith("snpgrove."))


def repeated(names):
    return [name for name, count in Counter(names).items() if count > 1]


@pytest.mark.parametrize("name", sorted(set(map(layer, MODULES))))
def test_a_layer_imports_only_from_earlier_ones(name):
    allowed = set(LAYERS[: LAYERS.index(name) + 1])
    for path in (path for path in MODULES if layer(path) == name):
        assert set(imported_layers(path)) <= allowed, path.name


def test_no_two_modules_or_classes_share_a_name():
    packages = [path.parent.name for path in SOURCE.rglob("*/__init__.py")]
    assert repeated([*packages, *(path.stem for path in MODULES)]) == []
    classes = (node for path in MODULES for node in nodes(path) if isinstance(node, ast.ClassDef))
    assert repeated(node.name for node in classes) == []


def test_no_package_is_crowded():
    sizes = Counter(path.parent.name for path in MODULES)
    assert [name for name, size in sizes.items() if size > MOST_SIDE_BY_SIDE] == []
