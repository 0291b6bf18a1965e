import pytest

from terminal import Terminal


@pytest.fixture
def mrc(tmp_path, pytestconfig):
    return Terminal(tmp_path, pytestconfig.rootpath / "samples")


@pytest.fixture
def word_count(mrc):
    return mrc.samples / "word_count.py"
