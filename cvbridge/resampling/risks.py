"""From out-of-fold predictions to estimates of risk. Each has one value for each output of the learner."""

import numpy as np

from cvbridge.core.arrays import Floats
from cvbridge.resampling.out_of_fold import OutOfFold, Score


def compute_pooled_risk(score: Score, out_of_fold: OutOfFold) -> Floats:
    """Evaluate the loss of each repeat's pooled predictions, and average by the repeats' sizes.

    A loss that ranks predictions is pooled over the pairs of a success and a failure that share a split.
    """
    splits, loss = out_of_fold.splits, score.loss
    y = score.y[splits.rows]
    if loss.is_pairwise:
        successes = np.add.reduceat(y, splits.starts[:-1])
        pair_counts = successes * (splits.sizes - successes)
        losses = loss.evaluate_by_split(score.y, out_of_fold.predictions, splits)[pair_counts > 0]
        return np.asarray(pair_counts[pair_counts > 0].dot(losses) / (pair_counts.sum() or np.nan))
    pools = [slice(0, len(y))] if loss.built_in and loss.casewise else splits.get_repeat_slices()
    pool_losses = [loss.evaluate(y[pool], out_of_fold.predictions[pool].T) for pool in pools]
    return np.asarray(np.average(pool_losses, axis=0, weights=[pool.stop - pool.start for pool in pools]))


@np.errstate(invalid="ignore")
def compute_adjusted_risk(
    risk: Floats | float, training_risk: Floats | float, out_of_fold: OutOfFold, *, is_pooled: bool = True
) -> Floats:
    """Correct a risk for training on fewer than all rows (Davison and Hinkley, 1997, section 6.4).

    The result is risk + training_risk - the size-weighted mean loss of the splits' fits on all rows. A pooled
    RMSE is corrected as a mean square, as `pls::RMSEP` corrects it.
    """
    assert out_of_fold.score is not None
    splits, scores = out_of_fold.splits, out_of_fold.all_rows_scores
    shares = splits.sizes / len(splits.rows)
    if is_pooled and out_of_fold.score.loss.is_root_mean_square:
        mean_square = np.square(risk) + np.square(training_risk) - shares.dot(np.square(scores))
        return np.asarray(np.sqrt(np.maximum(mean_square, 0)))
    return np.asarray(risk + training_risk - shares.dot(scores))
