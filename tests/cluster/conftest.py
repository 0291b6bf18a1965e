from functools import partial

import pytest
from distributed import Client

import differential
from mrc_runtime.cluster.local import local_cluster


@pytest.fixture(scope="session")
def scheduler(_private_cache):
    with local_cluster(2) as address:
        yield address()


@pytest.fixture(scope="module")
def client(scheduler):
    with Client(scheduler, set_as_default=False) as connected:
        yield connected


@pytest.fixture
def agree(client):
    return partial(differential.agree, target="dask", client=client, workers=2)
