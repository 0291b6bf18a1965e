"""`mrjob.util`: the helpers that jobs use."""

import os
from collections.abc import Iterable
from typing import Any


def file_ext(filename: str) -> str:
    """All from the first dot on, past any that begin the name."""
    _, dot, suffixes = filename.lstrip(".").partition(".")
    return dot + suffixes


def expand_path(path: str | None) -> str | None:
    return path and os.path.expanduser(os.path.expandvars(path))


def cmd_line(args: Iterable[Any]) -> str:
    import shlex

    return shlex.join(map(str, args))


def log_to_stream(
    name: str | None = None,
    stream: Any = None,
    format: str | None = None,
    level: int | None = None,
    debug: bool = False,
) -> None:
    import logging

    handler, logger = logging.StreamHandler(stream), logging.getLogger(name)
    handler.setFormatter(logging.Formatter(format))
    logger.setLevel((logging.DEBUG if debug else logging.INFO) if level is None else level)
    logger.addHandler(handler)


def log_to_null(name: str | None = None) -> None:
    import logging

    logging.getLogger(name).addHandler(logging.NullHandler())
