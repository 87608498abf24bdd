# The tasks that `verify` runs in R. Loaded after models.R, folds.R and losses.R.

# Calls the function `name` of `scope`, after `model` if there is one. `callback_names` are further arguments: each
# is a function that calls Python through `call_python`.
dispatch_task <- function(scope, call_python, name, model, stream, arguments, callback_names) {
  create_callback <- function(name) function(...) call_python("argument", name, unname(list(...)))
  arguments <- c(arguments, sapply(callback_names, create_callback, simplify = FALSE))
  task <- function(...) do.call(name, c(list(...), arguments), quote = TRUE, envir = scope)
  if (!is.null(stream)) {
    # The stream carries its sampler, which later calls in this process must not inherit.
    if (is.null(globalenv()$.Random.seed)) set.seed(NULL)
    previous_stream <- globalenv()$.Random.seed
    on.exit(assign(".Random.seed", previous_stream, globalenv()))
    assign(".Random.seed", stream, globalenv())
  }
  if (is.null(model)) return(task())
  model$call_python <- function(.name, ...) call_python("formula", .name, list(...))
  run_with_model(task, model)
}

fit_as_specified <- function(model) {
  if (!is.null(evaluate_all_rows(model))) return(fit_model(model, model$data, subset = model$subset))
  complete <- which(complete.cases(model$data))
  fit_model(model, model$data[complete, , drop = FALSE], subset = match(find_complete_rows(model), complete))
}

run_fit <- function(model) build_fit_answer(fit_as_specified(model), find_complete_rows(model))

# Cross-validation sees only the complete rows, and learns nothing from the others.
fit_complete_rows <- function(model) {
  rows <- find_complete_rows(model)
  data <- model$data[rows, , drop = FALSE]
  rownames(data) <- NULL
  fit <- fit_model(model, data)
  list(data = data, fit = fit, answer = build_fit_answer(fit, rows))
}

# Cross-validation by its definition, with a refit for each split. The loss is evaluated in each fold if `by_fold`,
# and otherwise on each repeat's pooled predictions. `loss$evaluate` replaces the described loss.
run_refits <- function(model, loss, plan, adjusted, by_fold = FALSE) {
  full <- fit_complete_rows(model)
  data <- full$data
  compute_losses <- if (is.null(loss$evaluate)) get_loss_function(loss, model, full$fit) else loss$evaluate
  y <- evaluate_response(full$fit, data)
  splits <- draw_splits(plan, nrow(data))
  refit_call <- get_adapter(full$fit)$build_refit_call(full$fit)
  if (is.null(refit_call)) refit_call <- build_fit_call(model)
  refits <- lapply(seq_along(splits$test), function(j) {
    fit <- fit_model(model, data[get_train_indices(splits, j), , drop = FALSE], refit_call)
    list(test = predict_response(fit, data[splits$test[[j]], , drop = FALSE]),
         all_rows_loss = if (adjusted) mean(compute_losses(y, predict_response(fit, data))) else NA)
  })
  rows <- unlist(splits$test)
  sizes <- lengths(splits$test)
  yhat <- unlist(lapply(refits, `[[`, "test"))
  # An AUC never ranks the predictions of different fits, so it is pooled over the pairs within each split.
  is_pairwise <- loss$built_in && loss$name == "auc" && !by_fold
  pools <- split(seq_along(rows), rep(if (by_fold || is_pairwise) seq_along(sizes) else splits$of, sizes))
  count_cases <- function(positions) if (is_pairwise) sum(y[rows[positions]]) * sum(1 - y[rows[positions]]) else length(positions)
  pool_losses <- vapply(pools, function(positions) mean(compute_losses(y[rows[positions]], yhat[positions])), 0)
  risk <- weighted.mean(pool_losses, vapply(pools, count_cases, 0))
  # A pooled RMSE is adjusted as a mean square.
  exponent <- if (loss$built_in && loss$name == "rmse" && !by_fold) 2 else 1
  apparent <- mean(compute_losses(y, get_fitted_values(full$fit)))
  list(fit = full$answer, folds = splits$labels, risk = risk, apparent = apparent,
       predictions = as_numbers(yhat[order(rep(splits$of, sizes), rows)]),
       risk_adjusted = (risk^exponent + apparent^exponent -
                          weighted.mean(vapply(refits, `[[`, 0, "all_rows_loss")^exponent, sizes))^(1 / exponent))
}

# The list that `run(data, fit)` returns for the model's complete rows, or its `error`, with the `fit`.
run_on_complete_rows <- function(model, run) {
  full <- fit_complete_rows(model)
  c(list(fit = full$answer), tryCatch(run(full$data, full$fit), error = function(e) list(error = conditionMessage(e))))
}
