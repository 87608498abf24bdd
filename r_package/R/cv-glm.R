cv.glm <- function(data, glmfit, cost = function(y, yhat) mean((y - yhat)^2), K = n) {
  call <- match.call()
  # boot starts the generator with one draw, and reports the state from before its arguments are evaluated.
  if (is.null(globalenv()$.Random.seed)) stats::runif(1L)
  seed <- globalenv()$.Random.seed
  n <- NROW(data)
  if (!inherits(glmfit, "lm")) signal_error("glmfit must be the result of glm, glm.nb or lm.", call)
  if (is.null(data) || is.null(K)) signal_error("Neither data nor K may be NULL. Check their spelling.", call)
  if (!is.function(cost)) signal_error("cost must be a function of y and yhat. To set the folds, write K = .", call)
  if ("names" %in% all.names(body(cost))) {
    signal_error("cost uses names(), but y and yhat carry no row names here. Write it without them.", call)
  }
  answer <- call_python("boot::cv.glm", list(glmfit = runtime$capture_model(glmfit, data), K = if (!missing(K)) as.vector(K)),
                        call, if (!missing(cost)) cost)
  warn_if_dot_differs(glmfit, data, parent.frame(), call)
  list(call = call, K = if (answer[[1L]] == round(K)) round(K) else answer[[1L]], delta = answer[-1L], seed = seed)
}

# boot evaluates the fit's call on `data`, where a dot expands to every column.
warn_if_dot_differs <- function(glmfit, data, caller, call) {
  formula <- glmfit[["formula"]]
  if (is.null(formula)) formula <- tryCatch(eval(glmfit$call$formula, caller), error = function(e) NULL)
  if (is.character(formula)) formula <- str2lang(formula)
  extra_columns <- setdiff(names(data), all.vars(glmfit$terms))
  if ("." %in% all.vars(formula) && length(extra_columns)) {
    signal_warning(paste0(
      "The fit's dot does not include ", toString(sQuote(extra_columns, FALSE), 80L), " of data, so the model is ",
      "validated as it was fitted. boot::cv.glm adds those columns in each fold, and so gives another delta."
    ), call)
  }
}
