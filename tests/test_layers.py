"""Imports run one way, in the order of docs/architecture.md."""

import ast
import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
LAYERS = re.findall(r"^\| `(\w+)/`", (ROOT / "docs/architecture.md").read_text("utf-8"), re.M)
PACKAGES = sorted(path.parent.name for path in ROOT.glob("src/snpgrove/*/__init__.py"))


@pytest.mark.parametrize("package", PACKAGES)
def test_a_package_imports_only_from_earlier_ones(package):
    forbidden = set(LAYERS[LAYERS.index(package) + 1 :])
    if package != "commands":
        forbidden |= {"pipeline", "cli", "outputs"}
    for path in (ROOT / "src/snpgrove" / package).glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("snpgrove."):
                assert node.module.split(".")[1] not in forbidden, f"{path.name}: {node.module}"
