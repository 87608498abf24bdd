"""Resampling functions of common R packages, which `audit` lists as unchecked unless they are registered.

Each line of a table is a package followed by names in its namespace.
"""

from typing import NamedTuple

_ALWAYS = """
boot boot boot.ci censboot tsboot tilt.boot
bootstrap bootstrap crossval bootpred jackknife boott bcanon
car Boot
caret train rfe sbf gafs safs createFolds createMultiFolds createDataPartition createResample groupKFold
caret createTimeSlices
caTools sample.split
class knn.cv
cv cv
cvAUC cvAUC ci.cvAUC
cvms cross_validate cross_validate_fn
cvTools cvFit cvFolds cvTuning cvLm cvTool
DAAG cv.lm CVlm CVbinary cv.binary
e1071 tune
FNN knn.cv
forecast tsCV CVar
gbm gbmCrossVal
gglasso cv.gglasso
glmnet cv.glmnet
grpreg cv.grpreg
groupdata2 fold partition
ipred errorest
kknn train.kknn cv.kknn
lars cv.lars
lightgbm lgb.cv
lme4 bootMer
lmvar cv.lm cv.lmvar
loo loo kfold
mlr resample crossval benchmark tuneParams
mlr3 resample benchmark
modelr crossv_kfold crossv_mc crossv_loo bootstrap permute resample_partition resample_bootstrap
ncvreg cv.ncvreg
pls crossval cvsegments mvrCv
randomForest rfcv tuneRF
rms validate calibrate
rpart xpred.rpart printcp plotcp
rsample vfold_cv group_vfold_cv loo_cv mc_cv group_mc_cv bootstraps group_bootstraps nested_cv clustering_cv
rsample initial_split group_initial_split initial_validation_split validation_split permutations
rsample initial_time_split rolling_origin sliding_window sliding_index sliding_period
SuperLearner SuperLearner CV.SuperLearner
tree cv.tree
tune fit_resamples tune_grid tune_bayes last_fit
xgboost xgb.cv
"""

# R expressions over the function's frame at exit, where `.value` is its result.
_CONDITIONAL = {
    "!is.null(.value$posterior)": "MASS lda qda",
    "!is.null(.value$validation)": "pls mvr plsr pcr cppls",
    "!is.null(c(.value$tot.accuracy, .value$tot.MSE))": "e1071 svm",
    "cv.folds > 1": "gbm gbm",
    'identical(IC, "CV") || identical(IC, "LOOCV")': "bestglm bestglm",
    "isTRUE(as.logical(cv))": "stats smooth.spline",
    # A cluster is unchecked if some worker, such as one on another machine, did not start tracing.
    ".new_worker_count < length(.value)": "parallel makePSOCKcluster\nparallelly makeClusterPSOCK",
}


class UnsupportedFunction(NamedTuple):
    package: str
    name: str
    condition: str


def list_unsupported_functions() -> list[UnsupportedFunction]:
    rows = (
        (condition, line.split())
        for condition, table in {"TRUE": _ALWAYS, **_CONDITIONAL}.items()
        for line in table.strip().splitlines()
    )
    return [
        UnsupportedFunction(package, name, condition)
        for condition, (package, *names) in rows
        for name in names
    ]
