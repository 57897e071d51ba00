import subprocess
import sys

import pytest
from click.testing import CliRunner

from snpgrove import InputError
from snpgrove.commands.cli import main
from snpgrove.option_checks import FLAGS, check_options, flag_name


def test_text_and_python_values_give_the_same_options():
    text = check_options(pcs="4", maf="0.05", pheno_name="a, b", chr="3", subsets="off")
    assert text == check_options(pcs=4, maf=0.05, pheno_name=["a", "b"], chr=3, subsets="off")


def test_a_flag_beside_a_preset_wins():
    options = check_options(preset="zhao2012", trees=7, structure="mds")
    assert (options.trees, options.structure, options.pcs, options.model) == (7, "mds", 10, "rf")
    forest = check_options(preset="walters2012", model="rf")
    assert (forest.trees, forest.mtry, forest.subsets, forest.shrinkage) == (5000, 0.1, 300, None)


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"maf": 0.7}, "--maf is 0.7, but must be a number from 0 to 0.5"),
        ({"maf": "nan"}, "--maf is 'nan'"),
        ({"pcs": "many"}, "a whole number of at least 0, or auto"),
        ({"trees": 2.5}, "--trees is 2.5"),
        ({"structure": "lmm"}, "one of auto, none"),
        ({"phenoname": "a"}, "Did you mean pheno_name"),
        ({"mtry": 5}, "--mtry belongs to --model rf"),
        ({"importance": "meng"}, "Add --model rf"),
        ({"model": "rf", "cutoff": "0.2"}, "two numbers"),
    ],
)
def test_a_faulty_option_is_named(keywords, message):
    with pytest.raises(InputError, match=message):
        check_options(**keywords)


def test_help_lists_every_flag_with_the_common_ones_first():
    text = CliRunner().invoke(main, ["run", "--help"]).output
    assert all(flag_name(name) in text for name in FLAGS)
    assert text.index("--out") < text.index("--pfile")


def test_help_imports_no_numerical_library():
    code = "import sys, snpgrove.commands.cli as c; c.main(['--help'], standalone_mode=False)"
    code += "; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    )
    assert not {"numpy", "pandas", "numba"} & set(loaded.stdout.split())


def test_faulty_input_gets_one_message_and_leaves_nothing(tmp_path):
    arguments = ["run", "--bfile", tmp_path / "absent", "--out", tmp_path / "new" / "scan"]
    outcome = CliRunner().invoke(main, list(map(str, arguments)))
    assert outcome.exit_code == 2
    assert outcome.stderr.count("\n") == 1
    assert "absent" in outcome.stderr
    assert not list(tmp_path.iterdir())
