# The R side of r_functions.py.

build_cv_lm_answer <- function(value) {
  list(ms = attr(value, "ms"), folds = as_numbers(value$fold), predictions = as_numbers(value$cvpred))
}

# For a factor, CVbinary returns the predicted level and not its probability.
build_cv_binary_answer <- function(value, fit) {
  has_labels <- is.character(value$cvhat)
  list(acc_cv = value$acc.cv, acc_internal = value$acc.internal,
       predictions = if (!has_labels) as_numbers(value$cvhat),
       classes = if (has_labels) as_numbers(value$cvhat != levels(model.frame(fit)[[1L]])[[1L]]))
}

cv_lm_adapter <- list(
  prepare = function(frame) list(model = frame$form.lm, data = frame$data, seed = frame$seed),
  capture = function(frame, value, prepared, caller) {
    model <- if (is.call(prepared$model)) stats::as.formula(prepared$model, globalenv()) else prepared$model
    list(arguments = list(form = capture_model(model, prepared$data), m = frame$m, seed = prepared$seed),
         answer = if (!is.null(value)) build_cv_lm_answer(value),
         observations = list(has_dot = is.call(model) && "." %in% all.vars(model)))
  }
)

cv_binary_adapter <- list(
  prepare = function(frame) list(fit = frame$obj, rand = frame$rand, nfolds = if (is.null(frame$rand)) frame$nfolds),
  capture = function(frame, value, prepared, caller) {
    # Only the partition that the labels define matters.
    rand <- if (is.numeric(prepared$rand)) as.vector(prepared$rand) else match(prepared$rand, unique(prepared$rand))
    list(arguments = list(obj = capture_model(prepared$fit), rand = if (length(rand)) I(rand), nfolds = prepared$nfolds),
         answer = if (!is.null(value)) build_cv_binary_answer(value, prepared$fit))
  }
)

press_adapter <- list(capture = function(frame, value, prepared, caller) {
  list(arguments = list(obj = capture_fit(frame$obj)), answer = if (!is.null(value)) list(press = as.double(value)))
})

ADAPTERS <- list(cv.lm = cv_lm_adapter, CVlm = cv_lm_adapter, CVbinary = cv_binary_adapter,
                 cv.binary = cv_binary_adapter, press = press_adapter)

run_cv_lm <- function(model, m, seed, dot_formula) {
  run_on_complete_rows(model, function(data, fit) {
    form <- if (is.null(dot_formula)) fit else as.formula(paste0("(", dot_formula, "\n)"), environment(terms(fit)))
    build_cv_lm_answer(DAAG::cv.lm(data, form, m = m, seed = seed, plotit = FALSE, printit = FALSE))
  })
}

run_cv_binary <- function(model, rand, nfolds) {
  run_on_complete_rows(model, function(data, fit) {
    build_cv_binary_answer(DAAG::CVbinary(fit, rand, nfolds, print.details = FALSE), fit)
  })
}
