"""Checks that what clients saw of one variable, which they change only by check-and-set, is linearizable.

Each value is unique and each version has an index, so the order of the versions is known and need not be searched for.
"""

from __future__ import annotations

from dataclasses import dataclass
from itertools import accumulate
from bisect import bisect_left


@dataclass
class Operation:
    began: float
    ended: float
    outcome: str  # "read", "stored", "conflict" or "unknown"
    index: int = 0  # Of the version that it read, made or met.
    value: str = ""  # Of that version.
    expected: int = 0  # For a write.
    written: str = ""


def check_register(history: list[Operation]) -> int:
    """Returns how many versions there were."""
    known = [one for one in history if one.outcome != "unknown"]
    writes = {one.written: one for one in history if one.written}
    values: dict[int, str] = {}
    for one in known:
        assert values.setdefault(one.index, one.value) == one.value, f"two values at index {one.index}"
        assert one.outcome != "conflict" or one.index != one.expected, f"refused though the index matched: {one}"

    # Every version is seen by whoever replaces it, so the chain has no gaps.
    order = sorted(values)
    for before, index in zip(order, order[1:], strict=False):
        write = writes[values[index]]
        assert write.outcome != "conflict", f"a refused write appeared: {write}"
        assert write.expected == before, f"{write} replaced version {before}"
    for one in known:
        assert one.index == order[0] or writes[one.value].began <= one.ended, f"{one} saw a write before it was sent"

    # Nothing goes back behind what an operation that ended earlier has seen.
    by_end = sorted(known, key=lambda one: one.ended)
    ends, newest = [one.ended for one in by_end], list(accumulate((one.index for one in by_end), max))
    for one in known:
        earlier = bisect_left(ends, one.began)
        assert earlier == 0 or one.index >= newest[earlier - 1], f"{one} is behind version {newest[earlier - 1]}"
    return len(order)
