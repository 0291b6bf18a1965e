"""Clusters of real worker processes, which listen on loopback only."""

import textwrap
from contextlib import contextmanager

from distributed import Client

from mrc_runtime.cluster.local import local_cluster


@contextmanager
def cluster_of(workers):
    with (
        local_cluster(workers) as address,
        Client(address(), set_as_default=False) as client,
    ):
        yield client


@contextmanager
def patched(client, target, wrapper):
    """On the workers, `wrapper` (the source of a function of `original, *arguments`) stands in."""
    module, _, name = target.partition(":")
    find = (
        f"import {module} as owner\nfor name in {name.split('.')[:-1]}: owner = vars(owner)[name]"
    )
    attribute = name.rpartition(".")[2]
    install = f"""
owner.unpatched = original = owner.{attribute}
owner.{attribute} = lambda *arguments: wrapper(original, *arguments)
"""
    client.run(exec, f"{find}\n{textwrap.dedent(wrapper)}{install}", {})
    try:
        yield
    finally:  # a worker that has been started since was never patched
        undo = f"if hasattr(owner, 'unpatched'): owner.{attribute} = owner.unpatched"
        client.run(exec, f"{find}\n{undo}", {})
