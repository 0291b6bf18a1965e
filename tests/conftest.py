"""Every test run has a cache of its own, and a fault in code generation fails it."""

import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def _private_cache(tmp_path_factory):
    os.environ.update(MRC_CACHE=str(tmp_path_factory.mktemp("cache")), MRC_STRICT="1")
    os.environ.pop("MRC_TARGET", None)
