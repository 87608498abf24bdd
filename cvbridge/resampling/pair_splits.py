"""Leave-pair-out splits, for an AUC that never ranks the predictions of different fits.

Leaving out a success lowers the training set's share of successes, and so that row's own prediction. Pooled
leave-one-out predictions of pure noise therefore have an AUC near 0. Holding out a success and a failure
together removes that bias (Airola, Pahikkala, Waegeman, De Baets and Salakoski, 2011).
"""

import numpy as np

from cvbridge.core.arrays import Floats, Ints
from cvbridge.resampling.splits import Splits
from cvbridge.rng import RRandom

MIN_PAIR_BUDGET = 5_000
_PAIRS_PER_FOLD = 4
_ORDER_SEED = 1


def pair_single_class_folds(splits: Splits, y: Floats) -> Splits:
    """Join folds in pairs if most cases of the rarer class have no case of the other class in their fold.

    Each repeat pairs every fold of the rarer kind with another fold. All pairs are used unless they exceed
    the budget, in which case the first repeats are, from a fixed shuffle of the folds.
    """
    successes = np.add.reduceat(y[splits.rows], splits.starts[:-1])
    failures = splits.sizes - successes
    rarer, commoner = sorted((successes, failures), key=np.sum)
    if splits.trains is not None or splits.repeat_count > 1 or 2 * rarer[commoner > 0].sum() >= rarer.sum():
        return splits
    fewer, more = sorted(((rarer > 0).nonzero()[0], (rarer == 0).nonzero()[0]), key=len)
    if not len(fewer) or len(splits) < 3:
        return splits
    more = more[RRandom(_ORDER_SEED).draw_indices(len(more), len(more))]
    budget = max(MIN_PAIR_BUDGET, _PAIRS_PER_FOLD * len(splits))
    repeat_count = min(len(more), budget // len(fewer))
    # Evenly spaced partners, shifted by one in each repeat, use all the folds about equally often.
    offsets = np.arange(len(fewer)) * len(more) // len(fewer)
    partners = more[(offsets + np.arange(repeat_count)[:, None]) % len(more)]
    members = np.column_stack((np.tile(fewer, repeat_count), partners.ravel())).ravel()
    sizes = splits.sizes[members]
    ends: Ints = sizes.cumsum()
    positions = (splits.starts[members] - ends + sizes).repeat(sizes) + np.arange(ends[-1])
    return Splits(
        splits.n,
        splits.rows[positions],
        np.append(0, ends[1::2]),
        np.tile(np.arange(1, len(fewer) + 1), repeat_count),
        np.arange(repeat_count + 1) * len(fewer),
        f"leave-pair-out, {partners.size:,} of {len(fewer) * len(more):,} pairs",
        groups=splits.groups,
    )
