# The R side of r_functions.py. It uses the definitions of models/glmnet/adapter.R.

describe_cv_glmnet <- function(value, foldid, keep) {
  list(path = describe_glmnet_path(value$glmnet.fit), foldid = as_numbers(foldid), cvm = as_numbers(value$cvm),
       cvsd = as_numbers(value$cvsd), index = as_numbers(value$index), lambda_min = value$lambda.min,
       lambda_1se = value$lambda.1se, preval = if (keep) as_numbers(value$fit.preval))
}

# audit

# The arguments that the caller gave. They are read on entry, because glmnet reassigns them.
get_given_arguments <- function(frame) {
  names <- filter_given_names(frame, ls(frame, sorted = FALSE))
  c(mget(intersect(c("x", "y", names), names), frame), eval(quote(list(...)), frame))
}

# Emitted tests store dense matrices only.
make_dense <- function(x) {
  if (!inherits(x, "Matrix")) return(x)
  if (prod(dim(x)) > 5e7) stop("audit replays a sparse matrix as a dense one, and this has over 5e7 cells.")
  as.matrix(x)
}

prepare_glmnet_call <- function(frame) {
  factory <- list(fdev = 1e-5, devmax = 0.999, eps = 1e-6, mnlam = 5, pmin = 1e-9, exmx = 250, thresh = 1e-7, maxit = 1e5)
  control <- glmnet::glmnet.control()
  is_changed <- function(name) !is.null(control[[name]]) && !isTRUE(all.equal(control[[name]], factory[[name]], tolerance = 1e-6, scale = factory[[name]]))
  list(arguments = get_given_arguments(frame), changed = Filter(is_changed, names(factory)))
}

capture_glmnet_call <- function(prepared, answer) {
  if (length(prepared$changed)) stop("glmnet.control() has changed ", toString(prepared$changed), ", which cvbridge does not follow.")
  arguments <- prepared$arguments
  is_sparse <- inherits(arguments$x, "sparseMatrix")
  arguments$x <- make_dense(arguments$x)
  list(arguments = pack_glmnet_arguments(arguments), answer = answer, observations = list(is_sparse = is_sparse))
}

# Calls on a fit that audit did not capture, and lists of nonzero columns, are skipped.
prediction_adapter <- list(prepare = get_given_arguments, capture = function(frame, value, prepared, caller) {
  fit <- prepared$object
  type <- match.arg(prepared$type, c("link", "response", "coefficients", "nonzero", "class"))
  if (!is_captured_result(fit) || type == "nonzero" || inherits(fit, c("relaxed", "cv.relaxed"))) return(NULL)
  newx <- if (type != "coefficients") prepared[["newx"]]
  path <- if (inherits(fit, "cv.glmnet")) fit$glmnet.fit else fit
  # Python orders a multinomial fit's columns by class, then by lambda.
  if (is.list(value)) value <- unlist(lapply(value, as.matrix))
  if (length(dim(value)) == 3L) value <- aperm(value, c(1L, 3L, 2L))
  list(
    arguments = list(
      object = capture_result(fit), newx = if (!is.null(newx)) pack_glmnet_matrix(make_dense(newx), FALSE),
      s = as.vector(prepared[["s"]]), type = type, exact = if (isTRUE(as.logical(prepared$exact))) TRUE,
      newoffset = if (isTRUE(path$offset)) unname(prepared$newoffset)
    ),
    answer = if (is.character(value)) list(labels = I(as.vector(value))) else list(values = as_numbers(as.matrix(value)))
  )
})

ADAPTERS <- list(
  glmnet = list(prepare = prepare_glmnet_call, capture = function(frame, value, prepared, caller) {
    capture_glmnet_call(prepared, if (!is.null(value)) list(path = describe_glmnet_path(value)))
  }),
  cv.glmnet = list(prepare = prepare_glmnet_call, capture = function(frame, value, prepared, caller) {
    capture_glmnet_call(prepared, if (!is.null(value)) describe_cv_glmnet(value, frame$foldid, !is.null(value$fit.preval)))
  }),
  predict.elnet = prediction_adapter, predict.lognet = prediction_adapter, predict.fishnet = prediction_adapter,
  predict.multnet = prediction_adapter, predict.cv.glmnet = prediction_adapter, coef.glmnet = prediction_adapter,
  coef.cv.glmnet = prediction_adapter
)

# verify

# The misclassification curve from the held-out linear predictors, with a tie going to the first class.
recompute_class_errors <- function(value, y, weights, grouped) {
  counts <- if (NCOL(y) > 1L) y else outer(as.character(y), value$glmnet.fit$classnames, `==`)
  weights <- rowSums(counts) * if (is.null(weights)) 1 else weights
  compute_errors <- function(link) {
    if (NCOL(link) == 1L) link <- cbind(0, link)
    chosen <- max.col(link >= apply(link, 1L, max) - 1e-13, "first")
    1 - counts[cbind(seq_along(chosen), chosen)] / pmax(rowSums(counts), .Machine$double.xmin)
  }
  errors <- apply(value$fit.preval, length(dim(value$fit.preval)), compute_errors)
  if (grouped && nrow(errors) >= 3L * max(value$foldid)) {
    fold_weights <- c(rowsum(weights, value$foldid))
    errors <- rowsum(errors * weights, value$foldid) / fold_weights
    weights <- fold_weights
  }
  value$cvm <- apply(errors, 2L, stats::weighted.mean, weights)
  value$cvsd <- sqrt(apply(sweep(errors, 2L, value$cvm)^2, 2L, stats::weighted.mean, weights) / (nrow(errors) - 1L))
  value
}

# The two chosen lambdas, with values of cvm that differ only by rounding taken as equal.
choose_lambdas <- function(value) {
  errors <- if (names(value$name) == "auc") -value$cvm else value$cvm
  margin <- if (names(value$name) == "class") 0 else 1e-13 * abs(min(errors))
  best <- which(errors <= min(errors) + margin)[[1L]]
  value$index <- c(best, which(errors <= errors[[best]] + value$cvsd[[best]])[[1L]])
  value[c("lambda.min", "lambda.1se")] <- value$lambda[value$index]
  value
}

# Runs cv.glmnet if there are `tuning` arguments, and otherwise glmnet. `corrections` avoid glmnet's known bugs.
run_glmnet <- function(model, tuning = NULL, keep = FALSE, corrections = list()) {
  if (!is.null(corrections$min_path_length)) {
    previous <- glmnet::glmnet.control()$mnlam
    on.exit(glmnet::glmnet.control(mnlam = previous))
    glmnet::glmnet.control(mnlam = corrections$min_path_length)
  }
  model$parameters$run <- function(x, ...) {
    if (isTRUE(corrections$makes_dense)) x <- as.matrix(x)
    if (is.null(tuning)) return(glmnet::glmnet(x, ...))
    do.call(function(x, ...) glmnet::cv.glmnet(x, ..., keep = TRUE), c(list(x = quote(x)), list(...), tuning))
  }
  fit <- tryCatch(fit_as_specified(model), error = function(e) if (length(corrections)) stop(e) else e)
  if (inherits(fit, "error")) return(list(error = conditionMessage(fit)))
  value <- fit$value
  if (isTRUE(corrections$resolves_ties)) {
    if (names(value$name) == "class") {
      value <- recompute_class_errors(value, stats::model.response(fit$model), fit$rows$weights, tuning$grouped)
    }
    value <- choose_lambdas(value)
  }
  answer <- if (is.null(tuning)) list(path = describe_glmnet_path(value)) else describe_cv_glmnet(value, value$foldid, keep)
  if (!is.null(tuning$nfolds)) answer$stream <- as_numbers(globalenv()$.Random.seed)
  if (is.null(model$parameters$matrix)) {
    x <- build_design_matrix(fit)
    answer$fit <- list(rows = I(find_complete_rows(model)), columns = I(colnames(x)), x = as_numbers(x))
  }
  answer
}
