from pathlib import Path

import pytest

PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"


@pytest.fixture(scope="session")
def public_data():
    """The folder of real cohorts and other tools' files, which is not part of the project."""
    if not PUBLIC_DATA.is_dir():
        pytest.skip("the public data are absent")
    return PUBLIC_DATA
