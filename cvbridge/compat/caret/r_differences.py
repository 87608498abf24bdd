"""The cases in which caret's `train` returns a wrong number, so that cvbridge's differs."""

IGNORED_OFFSET = "caret ignores offset() in a formula, and cvbridge fits the offset."
IGNORED_NO_INTERCEPT = "caret ignores -1 in a formula and fits an intercept, and cvbridge fits none."
SWAPPED_CLASS = (
    "A training set has only the second class. caret's glm then predicts the first class for every row, and "
    "cvbridge predicts the second."
)
POISSON_LINK_SCALE = (
    "For a Poisson glmnet, caret scores every lambda but the largest on the log scale, and cvbridge scores "
    "all of them on the outcome's scale."
)
REORDERED_COLUMNS = (
    "A training set has linearly dependent columns. leaps then reorders them and can give caret the "
    "coefficients of other columns than it selected, and cvbridge fits the selected ones."
)
EXCESS_COMPONENTS = (
    "ncomp exceeds the rank of a training set. caret then adds components made of rounding error, and "
    "cvbridge adds none."
)
ROUNDING_CORRELATION = (
    "k is at least the size of a training set, so every prediction is its mean. caret can report an Rsquared "
    "of their rounding errors, and cvbridge reports NaN."
)
