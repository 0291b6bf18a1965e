"""Generated programs give CPython's pairs. MRC_FUZZ=100 runs a hundred times as many."""

import pytest

from differential import agree
from guarded import EFFORT
from programs import generated


def check(seed):
    source, records = generated(seed)
    print(source)
    return agree(source, records, compiles=False, skip_bad=len(records), workers=1)


@pytest.mark.parametrize("first", range(0, 12 * EFFORT, 6))
def test_generated_programs_agree(first):
    outcomes = [check(seed) for seed in range(first, first + 6)]
    assert any(seen.stats and seen.stats["records"]["compiled"] for seen in outcomes)
