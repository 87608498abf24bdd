"""The splitters and `train` of R's caret package, with the same rows and metrics from the same seed."""

from cvbridge.compat.caret.control import TrainControl, train_control
from cvbridge.compat.caret.result import TrainResult
from cvbridge.compat.caret.splitters import (
    create_data_partition,
    create_folds,
    create_multi_folds,
    create_resample,
    create_time_slices,
    group_k_fold,
)
from cvbridge.compat.caret.summaries import default_summary, mn_log_loss, post_resample, two_class_summary
from cvbridge.compat.caret.training import train

__all__ = [
    "TrainControl",
    "TrainResult",
    "create_data_partition",
    "create_folds",
    "create_multi_folds",
    "create_resample",
    "create_time_slices",
    "default_summary",
    "group_k_fold",
    "mn_log_loss",
    "post_resample",
    "train",
    "train_control",
    "two_class_summary",
]
