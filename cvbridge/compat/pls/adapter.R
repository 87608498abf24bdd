# The R side of r_functions.py.

capture_mvr <- function(frame, value, prepared, caller) {
  if (!inherits(value, "mvr")) return(NULL)
  if (!is.null(value$call$weights)) stop("The argument 'weights' has no match in cvbridge.")
  stream <- globalenv()$.Random.seed
  arguments <- list(model = capture_model(attach_arguments(value, caller)))
  answer <- list(coef = as_numbers(get_mvr_coefficients(value)), fitted = as_numbers(value$fitted.values[, , value$ncomp]))
  validation <- value$validation
  if (is.null(validation)) return(list(arguments = arguments, answer = answer))

  segments <- validation$segments
  rows <- unlist(segments)
  if (length(rows) != nrow(value$scores) || anyDuplicated(rows)) stop("segments must hold out each row exactly once.")
  labels <- rep(seq_along(segments), lengths(segments))[order(rows)]
  # Python draws the segments too, if they were the call's only draw.
  is_drawn <- identical(attr(segments, "type"), "random") && is.null(value$call$length.seg) &&
    !is.list(eval(value$call$segments, caller)) && identical(stream, globalenv()$.Random.seed)
  arguments$segment_count <- if (is_drawn) length(segments)
  arguments$labels <- if (!is_drawn && !identical(as.integer(rows), seq_along(segments))) I(labels)
  # MSEP of pls 2.8-1 looks this function up in its caller's frame, and pls may not be attached.
  mvrValstats <- pls::mvrValstats
  # For no component, MSEP reports the leave-one-out error whatever the segments.
  msep <- pls::MSEP(value, estimate = c("train", "CV", "adjCV"), intercept = FALSE)$val
  answer$folds <- I(labels)
  answer$predictions <- as_numbers(validation$pred)
  answer$columns <- lapply(list(train = "train", cv = "CV", cv_adjusted = "adjCV"), function(name) as_numbers(msep[name, , ]))
  list(arguments = arguments, answer = answer, observations = list(is_validated = TRUE))
}

ADAPTERS <- list(plsr = list(capture = capture_mvr), pcr = list(capture = capture_mvr))

# The predictions with 0, 1, ... components, from one fit.
predict_each_count <- function(fit, data) {
  values <- predict(fit, data)
  column <- if (is.null(fit$cvbridge$column)) 1L else fit$cvbridge$column
  cbind(fit$Ymeans[[column]], matrix(values[, column, ], nrow(data)))
}

run_component_selection <- function(model, loss, plan, outer_plan, options) {
  run_on_complete_rows(model, function(data, fit) {
    scorer <- create_scorer(loss, model, fit, data, options$larger_is_better)
    stages <- list_stages(nrow(data), plan, outer_plan, options)
    splits <- stages[[1L]]$inner
    score_all_rows <- function(predictions) apply(predictions, 2L, function(yhat) mean(scorer$evaluate(scorer$y, yhat)))
    # A pooled RMSE is adjusted as a mean square.
    exponent <- if (loss$built_in && loss$name == "rmse") 2 else 1
    refit_score <- 0
    predictions <- predict_splits(splits, function(train, test) {
      all_rows <- predict_each_count(refit_on_rows(model, fit, data, train), data)
      refit_score <<- refit_score + score_all_rows(all_rows)^exponent * length(test) / sum(lengths(splits$test))
      all_rows[test, ]
    })
    columns <- list(size = 0:fit$ncomp, train = score_all_rows(predict_each_count(fit, data)))
    answer <- summarize_selection(scorer, stages, list(list(columns = columns, inner_predictions = predictions)), options)
    adjusted <- answer$columns$cv^exponent + columns$train^exponent - refit_score
    answer$columns$cv_adjusted <- as_numbers(if (exponent == 2) sqrt(pmax(adjusted, 0)) else adjusted)
    answer
  })
}
