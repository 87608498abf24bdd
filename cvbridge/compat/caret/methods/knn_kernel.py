"""k-nearest-neighbour regression with the tie rule of `caret::knnreg`, compiled with Numba.

The rule was found from caret's outputs. Every row whose squared distance equals the k-th smallest is a
neighbour. A row within `_NEAR_TIE` of it is one too, but only up to a capacity. That is 2k - 1 or, if larger,
the most neighbours, exact ties included, that any prefix of the training rows has.
"""

import numpy as np

from cvbridge.core.arrays import Floats, Ints
from cvbridge.core.compilation import compile_with_cache

_NEAR_TIE = 1 + 1e-4


@compile_with_cache
def _average_neighbors(distances: Floats, y: Floats, k: int, nearest: Ints) -> float:
    """`nearest` is a workspace for the nearest rows' indices, sorted by distance and then by index."""
    count, capacity, bound = 0, 2 * k - 1, np.inf
    for row in range(len(distances)):
        distance = distances[row]
        if distance > bound:
            continue
        slot = count
        while slot > 0 and distances[nearest[slot - 1]] > distance:
            nearest[slot] = nearest[slot - 1]
            slot -= 1
        nearest[slot] = row
        if count == capacity and distances[nearest[count]] == distances[nearest[k - 1]]:
            capacity += 1
        count = min(count + 1, capacity)
        if count >= k:
            bound = distances[nearest[k - 1]] * _NEAR_TIE
    while distances[nearest[count - 1]] > bound:
        count -= 1
    # Summing in row order gives equal neighbourhoods equal predictions.
    total = 0.0
    for row in np.sort(nearest[:count]):
        total += y[row]
    return total / count


@compile_with_cache
def predict_knn(train_columns: Floats, y: Floats, test_rows: Floats, neighbor_counts: Ints) -> Floats:
    """Return the neighbours' mean of `y` for each test row (rows) and each k (columns).

    `train_columns` is the transposed training matrix. Both matrices are C-contiguous.
    """
    predictions = np.empty((len(test_rows), len(neighbor_counts)))
    distances, nearest = np.empty(len(y)), np.empty(len(y) + 1, np.int64)
    for test_index in range(len(test_rows)):
        distances[:] = 0.0
        for column in range(len(train_columns)):
            value = test_rows[test_index, column]
            for row in range(len(y)):
                difference = value - train_columns[column, row]
                distances[row] += difference * difference
        for output in range(len(neighbor_counts)):
            predictions[test_index, output] = _average_neighbors(
                distances, y, neighbor_counts[output], nearest
            )
    return predictions
