# The R side of cv_glm_function.py.

# cv.glm returns neither its folds nor its predictions, but passes both to the cost. It scores the full fit
# first, and then each fold's fit on the test rows and on all rows.
create_cost_recorder <- function(cost, data) {
  force(cost)
  call_count <- 0L
  by_fold <- list()
  list(
    cost = function(y, yhat) {
      call_count <<- call_count + 1L
      if (call_count %% 2L == 0L) by_fold[[call_count / 2L]] <<- if (length(yhat) < NROW(data)) yhat else NA_real_
      cost(y, yhat)
    },
    build_answer = function(value) {
      force(value)
      predictions <- unlist(by_fold)
      rows <- match(names(predictions), rownames(data))
      # A tibble renumbers the rows of each fold.
      has_rows <- length(rows) == NROW(data) && !anyNA(rows) && !anyDuplicated(rows)
      list(K = value$K, delta = as_numbers(value$delta), sizes = I(lengths(by_fold)), rows = if (has_rows) I(rows),
           predictions = as_numbers(predictions))
    }
  )
}

# Whether the fit used other values than `data` holds, which cv.glm never checks.
was_fitted_to_other_rows <- function(fit, data) {
  source <- if (is.list(fit[["data"]]) || is.environment(fit[["data"]])) fit[["data"]] else data
  get_column <- function(name) tryCatch(eval(as.name(name), source, environment(fit$terms)), error = function(e) NULL)
  is_equal <- function(name, column) isTRUE(all.equal(as.vector(get_column(name)), as.vector(column), tolerance = 0))
  !all(as.logical(Map(is_equal, names(data), data)))
}

# Whether the fit's call now specifies another model. cv.glm evaluates it in its caller's frame and on `data`,
# where a variable may have changed, or a dot may expand to other columns.
has_call_changed <- function(fit, data, caller) {
  is_same_model <- function() {
    formula <- stats::as.formula(eval(fit$call$formula, caller), caller)
    outside <- setdiff(all.vars(fit$terms), names(data))
    summarize_terms <- function(terms) list(terms[[2L]], labels(terms), lapply(outside, get0, environment(terms)))
    family <- if (is.null(fit$call$family)) fit$family else eval(fit$call$family, caller)
    if (is.character(family)) family <- get(family, caller, mode = "function")
    if (is.function(family)) family <- family()
    identical(summarize_terms(stats::terms(formula, data = data)), summarize_terms(fit$terms)) &&
      identical(family[c("family", "link")], fit$family[c("family", "link")])
  }
  !tryCatch(is_same_model(), error = function(e) FALSE)
}

ADAPTERS <- list(cv.glm = list(
  prepare = function(frame) {
    prepared <- list(data = frame$data, K = if (is_given(frame, "K")) frame$K)
    # R skips a cost that is not a function, as in cv.glm(data, fit, 10), and searches the enclosing environments.
    cost <- get0("cost", frame, mode = "function")
    if (is.null(cost)) return(prepared)
    if (is_given(frame, "cost")) prepared$cost <- tryCatch(evaluate_silently(capture_cost(cost)), error = identity)
    prepared$recorder <- create_cost_recorder(cost, prepared$data)
    frame$cost <- prepared$recorder$cost
    prepared
  },
  capture = function(frame, value, prepared, caller) {
    if (is.null(prepared$recorder)) stop("The third argument of cv.glm is the cost. For a number of folds, write K =.")
    if (inherits(prepared$cost, "error")) stop(prepared$cost)
    fit <- frame$glmfit
    model <- capture_model(fit, prepared$data)
    list(
      arguments = list(glmfit = model, cost = prepared$cost, K = prepared$K),
      answer = if (!is.null(value)) prepared$recorder$build_answer(value),
      observations = list(has_other_rows = !length(model$unsplit) && was_fitted_to_other_rows(fit, model$data),
                          has_call_changed = has_call_changed(fit, prepared$data, caller))
    )
  }
))

# `costs` is the user's function if it returns several costs, and otherwise NULL.
run_cv_glm <- function(model, loss, K, costs = NULL) {
  run_on_complete_rows(model, function(data, fit) {
    compute_losses <- get_loss_function(loss, model, fit)
    cost <- if (is.null(costs)) function(y, yhat) mean(compute_losses(y, yhat)) else function(y, yhat) {
      costs(as_numbers(y), as_numbers(yhat))
    }
    recorder <- create_cost_recorder(cost, data)
    recorder$build_answer(boot::cv.glm(data, fit, recorder$cost, K))
  })
}

refit_cv_glm <- function(model, loss, plan, adjusted, by_fold, cost_count, costs = NULL) {
  answers <- lapply(seq_len(cost_count), function(index) {
    if (!is.null(costs)) loss$evaluate <- function(y, yhat) costs(as_numbers(y), as_numbers(yhat))[[index]]
    run_refits(model, loss, plan, adjusted, by_fold)
  })
  c(answers[[1L]], list(delta = as_numbers(c(sapply(answers, `[[`, "risk"), sapply(answers, `[[`, "risk_adjusted")))))
}
