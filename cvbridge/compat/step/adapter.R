# The R side of r_functions.py.

encode_steps <- function(fit) {
  list(steps = I(as.character(fit$anova$Step)), df = as_numbers(fit$anova[["Resid. Df"]]),
       deviances = as_numbers(fit$anova[["Resid. Dev"]]), scores = as_numbers(fit$anova[[6L]]))
}

prepare_step <- function(frame) {
  mget(c("object", filter_given_names(frame, c("scope", "scale", "direction", "steps", "k"))), frame)
}

capture_step <- function(frame, value, prepared, caller) {
  if (is.null(value)) return(NULL)
  start <- attach_arguments(prepared$object, caller)
  model <- capture_model(start)
  scope <- prepared[["scope"]]
  bounds <- if (is.list(scope)) list(lower = scope[["lower"]], upper = scope[["upper"]]) else list(upper = scope)
  bounds <- lapply(Filter(Negate(is.null), bounds), function(bound) {
    capture_model(stats::update.formula(start, bound), get_fit_data(start, environment(start$terms)))
  })
  for (name in setdiff(names(bounds$upper$data), names(model$data))) model$data[[name]] <- bounds$upper$data[[name]]
  direction <- if (!is.null(prepared$direction)) match.arg(prepared$direction, c("both", "backward", "forward"))
  fit <- list(columns = I(as.character(names(value$coefficients))), coef = as_numbers(value$coefficients),
              fitted = as_numbers(value$fitted.values))
  list(
    arguments = list(model = model, has_scope = !is.null(scope), lower = bounds$lower, upper = bounds$upper,
                     direction = direction, scale = prepared[["scale"]], steps = prepared[["steps"]], k = prepared[["k"]]),
    answer = c(encode_steps(value), list(model = c(fit, MODEL_ADAPTERS[[model$type]]$get_quantities(value)))),
    observations = list(row_count = length(start$residuals))
  )
}

ADAPTERS <- list(step = list(prepare = prepare_step, capture = capture_step))

# `model` has every variable of the scope, so its complete rows are those of every model in the search.
run_step <- function(model, loss, plan, outer_plan, options) {
  rows <- find_complete_rows(model)
  available <- if (is.null(evaluate_all_rows(model))) which(complete.cases(model$data)) else seq_len(nrow(model$data))
  # step takes one response, so a column of several is selected in the formula.
  select_column <- function(text) sub("^(.*?) ~ ", sprintf("\\1[, %d] ~ ", model$column), text, perl = TRUE)
  if (!is.null(model$column)) options[c("start", "best")] <- lapply(options[c("start", "best")], select_column)
  model[c("formula", "column")] <- list(options$start, NULL)
  # step evaluates the call again in other frames, so the call holds the data itself.
  fit_rows <- function(data, subset = NULL, formula = build_formula(model)) {
    call <- build_fit_call(model)
    call[c("formula", "data")] <- list(formula, data)
    fit_model(model, data, call, subset)
  }
  search <- function(data, subset = seq_len(nrow(data))) {
    weights <- eval(parse_row_arguments(model)$weights, data, environment(build_formula(model)))
    start <- fit_rows(data, if (is.null(weights)) subset else subset[weights[subset] > 0])
    scope <- lapply(options[c("lower", "upper")], function(text) as.formula(parse_expression(text)[-2L]))
    fit <- step(start, scope, options$scale, options$direction, trace = 0, steps = options$steps, k = options$k)
    fit$cvbridge <- start$cvbridge
    fit
  }
  data <- model$data[available, , drop = FALSE]
  if (options$can_search) {
    chosen <- search(data, match(rows, available))
    answer <- encode_steps(chosen)
    best <- chosen
    if (length(chosen$residuals) < length(rows)) best <- fit_model(model, data, chosen$call, match(rows, available))
  } else {
    answer <- list()
    best <- fit_rows(data, match(rows, available), as.formula(parse_expression(options$best), environment(build_formula(model))))
  }
  answer$model <- build_fit_answer(best, rows)
  if (!is.null(outer_plan)) {
    data <- model$data[rows, , drop = FALSE]
    outer <- draw_requested_splits(outer_plan, options$outer, nrow(data))
    scorer <- create_scorer(loss, model, best, data, options$larger_is_better)
    predict_search <- function(train, test) {
      predict_response(search(data[sort(unique(train)), , drop = FALSE]), data[test, , drop = FALSE])
    }
    call <- best$call
    call$subset <- NULL
    call$data <- quote(data)
    predict_best <- function(train, test) {
      predict_response(fit_model(model, data[train, , drop = FALSE], call), data[test, , drop = FALSE])
    }
    optimistic <- pool_risk(scorer, outer, predict_splits(outer, predict_best))
    answer$outer <- summarize_outer(scorer, outer, predict_splits(outer, predict_search), optimistic)
  }
  answer
}
