"""Distributed grep: the lines that match a regular expression, in input order.

mrc run samples/grep.py samples/data/access.log -p 'pattern=" 40[34] '
"""

import re

import mrc
from mrc import emit

PATTERN = re.compile(mrc.param("pattern", r'" 5\d\d '))


def mapper(offset, line):
    if PATTERN.search(line):
        emit(line)
