"""The headline workloads, each against boot and the fastest other peers."""

import contextlib
from functools import partial

import numpy as np

import cvbridge as cb
from benchmarks.speed.data import load_dataset, simulate_data
from benchmarks.speed.harness import Peer, Workload

DEGREES = range(1, 11)
POLYNOMIAL = "mpg ~ poly(horsepower, i)"


def compute_deltas(d, formula="y ~ .", family="gaussian", K=None, cost=None, **options):
    cb.set_seed(1)
    return cb.cv_glm(d, cb.glm(formula, d, family, **options), cost, K).delta


def define_boot_peer(formula="y ~ .", family="gaussian", K=None, cost="", options=""):
    folds = f", K = {K}" if K else ""
    return Peer(
        "boot", "boot", f"set.seed(1); cv.glm(d, glm({formula}, {family}, d{options}){cost}{folds})$delta"
    )


def _compute_risk(d, folds, family="gaussian"):
    return cb.cross_validate(cb.glm("y ~ .", d, family), folds).risk


def _validate_polynomials(d, K):
    cb.set_seed(1)
    return [cb.cv_glm(d, cb.glm(POLYNOMIAL, d, env={"i": i}), K=K).delta[0] for i in DEGREES]


def _define_auto_workload(name, K):
    def make_reference_job(folds):
        return lambda d: [cb.cross_validate(cb.lm(POLYNOMIAL, d, env={"i": i}), folds).risk for i in DEGREES]

    k, loop = f"{K}L" if K else "nrow(d)", "answers <- c(); for (i in 1:10) answers[i] <- {}; answers"
    peers = [
        Peer(
            "boot",
            "boot",
            "set.seed(1); " + loop.format(f"cv.glm(d, glm({POLYNOMIAL}, data = d), K = {k})$delta[1]"),
        ),
        Peer(
            "cvLM",
            "cvLM",
            loop.format(f"cvLM({POLYNOMIAL}, d, K.vals = {k})$CV"),
            make_reference_job(cb.Folds.boot(K).seeded(1) if K else "loo"),
        ),
        Peer(
            "cv",
            "cv",
            loop.format(f"cv(lm({POLYNOMIAL}, d), d, k = {k}, seed = 1, details = FALSE)[['CV crit']]"),
            make_reference_job(cb.Folds.cv(K).seeded(1) if K else "loo"),
        ),
    ]
    return Workload(name, partial(load_dataset, "ISLR", "Auto"), partial(_validate_polynomials, K=K), peers)


def _define_sklearn_peers(K, logistic):
    def make_splitter():
        from sklearn.model_selection import KFold, LeaveOneOut

        return KFold(K, shuffle=True, random_state=1) if K else LeaveOneOut()

    def run_sklearn(d, n_jobs):
        from sklearn.linear_model import LogisticRegression, Ridge
        from sklearn.model_selection import cross_val_predict

        X, y = d.drop(columns="y").to_numpy(), d["y"].to_numpy()
        if logistic:
            model = LogisticRegression(C=np.inf, solver="newton-cholesky")
            predicted = cross_val_predict(
                model, X, y, cv=make_splitter(), n_jobs=n_jobs, method="predict_proba"
            )[:, 1]
        else:
            predicted = cross_val_predict(
                Ridge(0, solver="cholesky"), X, y, cv=make_splitter(), n_jobs=n_jobs
            )
        return np.mean((y - predicted) ** 2)

    def compute_expected(d):
        return _compute_risk(d, make_splitter(), "binomial" if logistic else "gaussian")

    # scikit-learn's default stopping rule is far looser than R's.
    return [
        Peer(
            name,
            "sklearn",
            partial(run_sklearn, n_jobs=n_jobs),
            compute_expected,
            1e-4 if logistic else 1e-10,
        )
        for name, n_jobs in (("scikit-learn", None), ("with n_jobs=-1", -1))
    ]


def _define_least_squares_peers(K):
    k = f"{K}L" if K else "nrow(d)"
    cvlm = Peer(
        "cvLM",
        "cvLM",
        f"cvLM(y ~ ., d, K.vals = {k}, n.threads = CORES)$CV",
        lambda d: compute_deltas(d, K=K)[0],
    )
    cv = Peer("cv", "cv", "cv(lm(y ~ ., d), d, k = 'loo')[['CV crit']]", lambda d: compute_deltas(d)[0])
    return [define_boot_peer(K=K), *_define_sklearn_peers(K, False), cvlm] if K else [cv, cvlm]


def _compute_subset_curve(d, response):
    cb.set_seed(1)
    return cb.best_subsets(f"{response} ~ .", d, folds=10).table["cv"].loc[1:].to_numpy()


def _define_leaps_peer(response):
    return Peer(
        "leaps",
        "leaps",
        f"""set.seed(1); folds <- sample(rep_len(1:10, nrow(d)))
        x <- model.matrix({response} ~ ., d); y <- d${response}; p <- ncol(x) - 1; errors <- numeric(p)
        for (k in 1:10) {{
          test <- folds == k
          found <- coef(regsubsets(x[!test, -1], y[!test], nvmax = p), 1:p)
          errors <- errors + sapply(found, function(b) sum((y[test] - x[test, names(b)] %*% b)^2))
        }}
        errors / nrow(d)""",
    )


def _compute_pls_curve(d):
    return (
        cb.pls_components(cb.pls("y ~ .", d, ncomp=10), cb.Folds.pls(10).seeded(1))
        .table["cv"]
        .loc[1:]
        .to_numpy()
    )


def _run_ikpls(d):
    from ikpls.fast_cross_validation.numpy import PLS

    X, y = d.drop(columns="y").to_numpy(), d[["y"]].to_numpy()
    labels = np.empty(len(y), int)
    labels[cb.RRandom(1).sample(range(len(y)))] = np.arange(len(y)) % 10
    model = PLS(algorithm=2, scale_X=False, scale_Y=False)
    with contextlib.redirect_stdout(None):
        sums = model.cross_validate(
            X, y, 10, labels, lambda y, p: ((y - p) ** 2).sum(axis=(1, 2)), n_jobs=1, verbose=0
        )
    return sum(sums.values()) / len(y)


_PLSR = """set.seed(1); fit <- plsr(y ~ ., 10, data = d, validation = "CV", segments = 10)
fit$validation$PRESS / nrow(d)"""


def _compute_nested_interval(d):
    cb.set_seed(1)
    return cb.cross_validate(cb.lm("y ~ .", d), 10).interval(0.9, "nested", repeats=50)


_FIVE_CALLS = "for (i in 1:5) {set.seed(1); r <- cv.glm(d, glm(y ~ ., data = d), K = 10)}; r$delta"


def _define_draw_workload(name, code, draw):
    def draw_from_seed(d):
        cb.set_seed(1)
        return draw()[-5:]

    return Workload(name, lambda: None, draw_from_seed, [Peer("R", "base", f"set.seed(1); tail({code}, 5)")])


WORKLOADS = [
    _define_auto_workload("Auto, leave-one-out, `poly` degrees 1 to 10", None),
    _define_auto_workload("Auto, 10-fold, degrees 1 to 10", 10),
    Workload(
        "Least squares, 10-fold, 1e6 x 20",
        partial(simulate_data, 10**6, 20),
        partial(compute_deltas, K=10),
        _define_least_squares_peers(10),
        21,
    ),
    Workload(
        "Least squares, leave-one-out, 1e6 x 20",
        partial(simulate_data, 10**6, 20),
        compute_deltas,
        _define_least_squares_peers(None),
        21,
    ),
    Workload(
        "Logistic, leave-one-out, 2,000 x 10",
        partial(simulate_data, 2000, 10, "binary"),
        partial(compute_deltas, family="binomial"),
        [define_boot_peer(family="binomial"), *_define_sklearn_peers(None, True)],
    ),
    Workload(
        "Logistic, 10-fold, 2e5 x 20",
        partial(simulate_data, 200_000, 20, "binary"),
        partial(compute_deltas, family="binomial", K=10),
        [define_boot_peer(family="binomial", K=10), *_define_sklearn_peers(10, True)],
        21,
    ),
    Workload(
        "Best subsets in 10 folds, Hitters",
        partial(load_dataset, "ISLR", "Hitters"),
        partial(_compute_subset_curve, response="Salary"),
        [_define_leaps_peer("Salary")],
    ),
    Workload(
        "Best subsets in 10 folds, 300 x 30",
        partial(simulate_data, 300, 30),
        partial(_compute_subset_curve, response="y"),
        [_define_leaps_peer("y")],
    ),
    Workload(
        "PLS, 10 components, 10-fold, 2e4 x 200",
        partial(simulate_data, 20_000, 200),
        _compute_pls_curve,
        [Peer("pls", "pls", _PLSR), Peer("ikpls", "ikpls", _run_ikpls)],
        201,
    ),
    Workload(
        "Nested interval, 50 repeats, 1,000 x 20",
        partial(simulate_data, 1000, 20),
        _compute_nested_interval,
        [Peer("five boot calls", "boot", _FIVE_CALLS, partial(compute_deltas, K=10))],
    ),
    _define_draw_workload("`rnorm(1e7)`", "rnorm(1e7)", lambda: cb.rnorm(10**7)),
    _define_draw_workload("`sample(1e6)`", "sample(1e6)", lambda: cb.sample(10**6)),
]


def _define_scaling_workloads(name, n, p, response, **options):
    return [
        Workload(
            f"{name}, {rows:,} x {p}",
            partial(simulate_data, rows, p, response),
            partial(compute_deltas, **options),
            column_count=p + 1,
        )
        for rows in (n, 10 * n)
    ]


DRAWS = [
    Workload(
        f"Logistic, leave-one-out, 1,700 x 12, draw {seed}",
        partial(simulate_data, 1700, 12, "binary", seed),
        partial(compute_deltas, family="binomial"),
    )
    for seed in range(1, 31)
]
TENFOLD = [
    *_define_scaling_workloads("Least squares, 10-fold", 10**6, 20, "normal", K=10),
    *_define_scaling_workloads("Least squares, leave-one-out", 10**6, 20, "normal"),
    *_define_scaling_workloads("Logistic, leave-one-out", 2000, 10, "binary", family="binomial"),
    *_define_scaling_workloads("Rare events, leave-one-out", 10_000, 3, "rare", family="binomial"),
    *_define_scaling_workloads("Logistic, 10-fold", 200_000, 20, "binary", family="binomial", K=10),
    *(
        Workload(f"PLS, {n:,} x 200", partial(simulate_data, n, 200), _compute_pls_curve, column_count=201)
        for n in (20_000, 200_000)
    ),
    *(
        Workload(
            f"Best subsets, {n:,} x 19",
            partial(simulate_data, n, 19),
            partial(_compute_subset_curve, response="y"),
        )
        for n in (263, 2630)
    ),
]
