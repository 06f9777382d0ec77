"""What both ways of drawing a suite share: the split between training and test, and the dice."""

import random
from collections.abc import Sequence
from typing import Any, TypeVar

from famrun.common.chain import digest
from famrun.common.errors import FamrunError
from famrun.contracts.timing import stored_timing
from famrun.spec.loaded import LoadedFamily

T = TypeVar("T")


class TooFewContracts(FamrunError):
    """The family cannot supply a suite of that size."""


def is_in_split(family: LoadedFamily, timing: Any, split: str) -> bool:
    """A timing's hash decides, except that the family's own contracts are never for training."""
    if split == "all":
        return True
    is_for_training = int(digest(stored_timing(timing)), 16) % 2 == 0
    if is_for_training and any(timing == each.timing for each in family.own_contracts):
        is_for_training = False
    return is_for_training == (split == "train")


def pick(source: random.Random, values: Sequence[T]) -> T:
    """Of the random module, only `random()` is promised to be the same in every Python."""
    return values[int(source.random() * len(values))]
