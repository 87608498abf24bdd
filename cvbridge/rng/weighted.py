"""Unequal-probability sampling of zero-based indices."""

import numpy as np

from cvbridge.core.arrays import Floats, Ints
from cvbridge.rng.sampling import build_candidates, count_words_per_attempt
from cvbridge.rng.twister import Twister, to_uniform

_ALIAS_THRESHOLD = 200
"""R uses the alias method when more items than this have n * p > 0.1."""


def _argsort_descending(p: Floats) -> Ints:
    """Sort indices by decreasing `p`. As in R, heapsort (Williams, 1964) determines the order of ties."""
    if len(np.unique(p)) == len(p):
        return np.argsort(-p)
    key, heap = p.tolist(), list(range(len(p)))

    def sift_down(item: int, hole: int, end: int) -> None:
        while (child := 2 * hole + 1) < end:
            if child + 1 < end and key[heap[child]] > key[heap[child + 1]]:
                child += 1
            if key[item] <= key[heap[child]]:
                break
            heap[hole], hole = heap[child], child
        heap[hole] = item

    for root in reversed(range(len(heap) // 2)):
        sift_down(heap[root], root, len(heap))
    for end in reversed(range(1, len(heap))):
        item, heap[end] = heap[end], heap[0]
        sift_down(item, 0, end)
    return np.array(heap)


def _build_alias_table(p: Floats) -> tuple[Floats, Ints]:
    """Build Walker's table: cell i yields item i with probability keep[i], and otherwise alias[i]."""
    scaled = p * len(p)
    underfull, overfull = np.flatnonzero(scaled < 1).tolist(), np.flatnonzero(scaled >= 1).tolist()
    keep, alias = scaled.tolist(), list(range(len(p)))
    for cell in underfull:
        if not overfull:
            break
        donor = alias[cell] = overfull[-1]
        keep[donor] += keep[cell] - 1
        if keep[donor] < 1:
            underfull.append(overfull.pop())
    return np.array(keep), np.array(alias)


def _draw_cells_and_uniforms(twister: Twister, n: int, size: int) -> tuple[Ints, Floats]:
    """Draw `size` pairs: an index below `n` by rejection, followed by a uniform."""
    cells: list[int] = []
    words: list[int] = []
    width = count_words_per_attempt(n)
    while len(cells) < size:
        upcoming_words = twister.peek_words(min(4 * (size - len(cells)), 1 << 16) + 64)
        attempts = build_candidates(upcoming_words, n).tolist()
        index, next_words = 0, upcoming_words[width:].tolist()
        while index < len(next_words) and len(cells) < size:
            if attempts[index] < n:
                cells.append(attempts[index])
                words.append(next_words[index])
                index += 1
            index += width
        twister.skip_words(index)
    return np.array(cells, dtype=np.int64), to_uniform(np.array(words, dtype=np.int64))


def sample_with_replacement(twister: Twister, p: Floats, size: int, rounding: bool) -> Ints:
    n = len(p)
    if np.count_nonzero(n * p > 0.1) <= _ALIAS_THRESHOLD:
        order = _argsort_descending(p)
        return order[np.searchsorted(np.cumsum(p[order])[:-1], twister.draw_uniforms(size))]
    keep, alias = _build_alias_table(p)
    if rounding:
        points = twister.draw_uniforms(size) * n
        cells = points.astype(np.int64)
    else:
        cells, uniforms = _draw_cells_and_uniforms(twister, n, size)
        points = cells + uniforms
    return np.where(points < keep[cells] + cells, cells, alias[cells])


def sample_without_replacement(twister: Twister, p: Floats, size: int) -> Ints:
    order = _argsort_descending(p)
    remaining, total, drawn = p[order], 1.0, np.empty(size, dtype=np.int64)
    for i, uniform in enumerate(twister.draw_uniforms(size).tolist()):
        # Recomputing the cumulative sum for each draw reproduces R's rounding errors.
        index = int(np.cumsum(remaining[:-1]).searchsorted(total * uniform))
        drawn[i], total = order[index], total - remaining[index]
        remaining[index:-1], order[index:-1] = remaining[index + 1 :], order[index + 1 :]
        remaining, order = remaining[:-1], order[:-1]
    return drawn
