"""The table that `--predictions` saves."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd

from cvbridge.models.estimator.learner import Estimator
from cvbridge.models.fit import Fit
from cvbridge.resampling.out_of_fold import OutOfFold


def build_prediction_table(
    fit: Fit | Estimator, out_of_fold: OutOfFold, names: Sequence[str] = ("cvpred",)
) -> pd.DataFrame:
    """Tabulate the held-out rows, in input order within each repeat. `names` label the models."""
    splits = out_of_fold.splits
    repeats = splits.repeat_numbers.repeat(splits.sizes)
    columns: dict[str, Any] = {"repeat": repeats} if splits.repeat_count > 1 else {}
    columns |= {"fold": splits.numbers.repeat(splits.sizes), "observed": fit.y[splits.rows]}
    columns |= dict(zip(names, out_of_fold.predictions.reshape(len(splits.rows), -1).T, strict=True))
    return pd.DataFrame(columns, fit.index[splits.rows]).iloc[np.lexsort((splits.rows, repeats))]
