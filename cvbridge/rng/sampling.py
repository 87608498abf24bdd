"""Equal-probability sampling of zero-based indices.

R draws an index below m by "Rounding" (the floor of m times a uniform) or by "Rejection" (the minimum number
of bits, taken 16 at a time, redrawn until the value is below m). Without replacement, the drawn item is
overwritten by the last remaining item and m decreases by one.
"""

from operator import length_hint

import numpy as np

from cvbridge.core.arrays import Ints, iter_blocks
from cvbridge.rng.twister import Twister

_MAX_LOOP_SIZE = 2048
"""Up to this population size, a Python loop is faster than the vectorised algorithm."""
_CHUNK_SIZE = 1 << 15
_HASH_THRESHOLD = 10_000_000


def _count_bits(bound: int) -> int:
    return (bound - 1).bit_length()


def count_words_per_attempt(bound: int) -> int:
    return _count_bits(bound) // 16 + 1


def build_candidates(words: Ints, bound: int, stride: int = 1) -> Ints:
    """Return the value of the rejection attempt that starts at every `stride`-th word."""
    width, half_words = count_words_per_attempt(bound), words >> 16
    last = len(words) - width + 1
    attempts = half_words[:last:stride]
    for start in range(1, width):
        attempts = (attempts << 16) | half_words[start : last + start : stride]
    return attempts & ((1 << _count_bits(bound)) - 1)


def _draw_by_rounding(twister: Twister, bounds: Ints) -> Ints:
    if len(bounds) and bounds[0] >= 2**31:
        pairs = twister.draw_uniforms(2 * len(bounds))
        return (bounds * ((np.floor(pairs[::2] * 2**25) + pairs[1::2]) / 2**25)).astype(np.int64)
    return (bounds * twister.draw_uniforms(len(bounds))).astype(np.int64)


def _find_accepted(attempts: Ints, bound: int, step: int) -> Ints:
    """Return the indices of the accepted attempts, when `bound` decreases by `step` after each acceptance.

    Only an attempt within len(attempts) of `bound` depends on earlier outcomes. These are resolved by
    iterating to a fixed point, which is unique because each outcome depends only on earlier ones.
    """
    accept = attempts < bound - step * len(attempts)
    undecided = np.flatnonzero(~accept & (attempts < bound))
    if len(undecided):
        margin = bound - attempts[undecided] - np.cumsum(accept)[undecided]
        guess = margin > 0
        while not np.array_equal(guess, updated := margin > np.cumsum(guess) - guess):
            guess = updated
        accept[undecided] = guess
    return np.flatnonzero(accept)


def _draw_indices(twister: Twister, bound: int, size: int, step: int, rounding: bool) -> Ints:
    """Draw `size` indices, of which the i-th is below `bound - step * i`."""
    drawn = np.empty(size, dtype=np.int64)
    if rounding:
        for block in iter_blocks(size, 1):
            drawn[block] = _draw_by_rounding(twister, bound - step * np.arange(block.start, block.stop))
        return drawn
    drawn_count = 0
    while drawn_count < size:
        if step and bound <= _MAX_LOOP_SIZE:
            drawn[drawn_count:] = _draw_decreasing_indices_in_loop(twister, bound, size - drawn_count)
            break
        # An attempt uses one bit fewer once the bound decreases to a power of two.
        required_count = (
            min(size - drawn_count, bound - (1 << _count_bits(bound) >> 1)) if step else size - drawn_count
        )
        count, width = (
            min(_CHUNK_SIZE, 2 * required_count + 16, bound // 4 if step else _CHUNK_SIZE),
            count_words_per_attempt(bound),
        )
        attempts = build_candidates(twister.peek_words(count * width), bound, width)
        accepted_indices = _find_accepted(attempts, bound, step)[:required_count]
        twister.skip_words(
            width
            * (int(accepted_indices[-1]) + 1 if len(accepted_indices) == required_count else len(attempts))
        )
        drawn[drawn_count : drawn_count + len(accepted_indices)] = attempts[accepted_indices]
        drawn_count, bound = drawn_count + len(accepted_indices), bound - step * len(accepted_indices)
    return drawn


def _draw_decreasing_indices_in_loop(twister: Twister, bound: int, size: int) -> list[int]:
    drawn: list[int] = []
    stop = bound - size
    while bound > stop:
        half_words = (twister.peek_words(3 * (bound - stop) // 2 + 16) >> 16).tolist()
        attempts = iter(half_words)
        while bound > stop and length_hint(attempts):
            mask = (1 << _count_bits(bound)) - 1
            floor = max(stop, (mask + 1) >> 1)
            for value in attempts:
                value &= mask
                if value < bound:
                    drawn.append(value)
                    bound -= 1
                    if bound == floor:
                        break
        twister.skip_words(len(half_words) - length_hint(attempts))
    return drawn


def _resolve_swaps_in_loop(slot_indices: list[int], n: int) -> Ints:
    slots = list(range(n))
    for slot_index in slot_indices:
        n -= 1
        slots[slot_index], slots[n] = slots[n], slots[slot_index]
    return np.fromiter(reversed(slots), np.int64, len(slot_indices))


def _resolve_swaps(slot_indices: Ints, n: int) -> Ints:
    """Return the items drawn when step i takes slot `slot_indices[i]` and refills it from slot n - 1 - i.

    A slot holds its own item until it is drawn, and afterwards the item moved there by the latest step that
    drew it. That item is found recursively, so the chains of moves are resolved by pointer jumping.
    """
    size = len(slot_indices)
    steps = np.arange(size)
    keys = (slot_indices << 32) | steps
    keys.sort()
    slot, step = keys >> 32, keys & 0xFFFFFFFF
    is_repeated = np.append(slot[1:] == slot[:-1], False)
    refilled = np.flatnonzero(~is_repeated & (slot >= n - size))
    origin, active = steps, n - 1 - slot[refilled]
    origin[active] = step[refilled]
    while len(active):
        parent = origin[active]
        origin[active] = grandparent = origin[parent]
        active = active[np.flatnonzero(grandparent != parent)]
    repeats = np.flatnonzero(is_repeated)
    slot_indices[step[repeats + 1]] = n - 1 - origin[step[repeats]]
    return slot_indices


def sample_with_replacement(twister: Twister, n: int, size: int, rounding: bool) -> Ints:
    return _draw_indices(twister, n, size, 0, rounding)


def sample_without_replacement(twister: Twister, n: int, size: int, rounding: bool) -> Ints:
    if size == 0:
        return np.empty(0, dtype=np.int64)
    if n <= _MAX_LOOP_SIZE:
        slot_indices = (
            _draw_indices(twister, n, size, 1, True).tolist()
            if rounding
            else _draw_decreasing_indices_in_loop(twister, n, size)
        )
        return _resolve_swaps_in_loop(slot_indices, n)
    if n <= _HASH_THRESHOLD or size > n / 2:
        return _resolve_swaps(_draw_indices(twister, n, size, 1, rounding), n)
    # From a large population R draws with replacement and discards duplicates.
    drawn = np.empty(0, dtype=np.int64)
    while len(drawn) < size:
        drawn = np.concatenate((drawn, sample_with_replacement(twister, n, size - len(drawn), rounding)))
        drawn = drawn[np.sort(np.unique(drawn, return_index=True)[1])]
    return drawn
