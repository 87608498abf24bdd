# The R side of splitter_functions.py and train_functions.py.

get_stream <- function() I(globalenv()$.Random.seed)

# Resamples -------------------------------------------------------------------------------------------------

# Zero-based. Training indices are left out where every training set is the complement of its test set.
build_resample_answer <- function(trains, tests, row_count) {
  flatten <- function(indices) I(as.integer(unlist(indices, use.names = FALSE)) - 1L)
  has_complements <- all(lengths(trains) + lengths(tests) == row_count)
  list(names = if (!is.null(names(trains))) I(names(trains)), test_sizes = I(unname(lengths(tests))),
       test_indices = flatten(tests), train_indices = if (!has_complements) flatten(trains))
}

build_splitter_answer <- function(name, value, y, returns_tests) {
  rows <- seq_along(y)
  if (name == "createTimeSlices") return(build_resample_answer(value$train, value$test, length(y)))
  if (is.matrix(value)) {
    value <- as.list(as.data.frame(value))
  } else if (!is.list(value)) {
    value <- unname(split(rows, value))
  }
  others <- lapply(value, function(indices) setdiff(rows, indices))
  if (returns_tests) build_resample_answer(others, value, length(y)) else build_resample_answer(value, others, length(y))
}

create_splitter_adapter <- function(name, ...) {
  argument_names <- c(...)
  list(
    prepare = function(frame) mget(argument_names, frame),
    capture = function(frame, value, prepared, caller) {
      y <- prepared[[1L]]
      if (name %in% c("createResample", "createTimeSlices")) y <- numeric(length(y))
      if (!is.null(dim(y)) || !(is.numeric(y) || is.factor(y) || is.character(y) || is.logical(y))) {
        stop("The outcome has class '", class(y)[[1L]], "', and cvbridge takes a vector.")
      }
      returns_tests <- name == "createFolds" && !(frame$list && frame$returnTrain)
      list(arguments = c(list(y = if (is.factor(y)) y else as.vector(y)), prepared[-1L]),
           answer = if (!is.null(value)) build_splitter_answer(name, value, y, returns_tests))
    }
  )
}

run_splitter <- function(name, y, arguments, collation) {
  tryCatch({
    value <- with_collation(collation, suppressWarnings(do.call(getExportedValue("caret", name), c(list(y), arguments))))
    c(build_splitter_answer(name, value, y, name == "createFolds"), list(stream = get_stream()))
  }, error = function(e) list(error = conditionMessage(e)))
}

# train: its answer -----------------------------------------------------------------------------------------

encode_predictions <- function(predictions) as_numbers(if (is.factor(predictions)) as.integer(predictions) - 1L else predictions)

# caret's frames come in the row order of merge(). They are sorted here by candidate and then by resample.
build_train_answer <- function(value, training_data) {
  parameter_names <- names(value$bestTune)
  find_candidates <- function(frame) {
    format_key <- function(rows) do.call(paste, unname(as.list(rows[parameter_names])))
    match(format_key(frame), format_key(value$results))
  }
  sort_rows <- function(frame) {
    keys <- list(if (all(parameter_names %in% names(frame))) find_candidates(frame),
                 if (!is.null(frame$Resample)) match(frame$Resample, names(value$control$index)), frame$rowIndex)
    frame[do.call(order, Filter(length, keys)), , drop = FALSE]
  }
  answer <- list(
    resamples = build_resample_answer(value$control$index, value$control$indexOut, nrow(training_data)),
    results = lapply(value$results, function(column) if (is.numeric(column)) as_numbers(column) else I(as.character(column))),
    best_index = find_candidates(value$bestTune) - 1L,
    metric = value$metric,
    predictions = encode_predictions(stats::predict(value, training_data))
  )
  if (NROW(value$resample)) answer$resample <- lapply(sort_rows(value$resample)[value$perfNames], as_numbers)
  if (NROW(value$pred)) {
    saved <- sort_rows(value$pred)
    saved <- saved[!is.na(saved$rowIndex), , drop = FALSE]
    answer$pred <- lapply(saved[intersect(c("pred", stats::na.omit(value$levels)), names(saved))], encode_predictions)
  }
  answer
}

# train: audit ----------------------------------------------------------------------------------------------

find_caret_function <- function(fun, names) {
  Find(function(name) identical(fun, name) || identical(fun, getExportedValue("caret", name)), names)
}

capture_control <- function(control) {
  defaults <- caret::trainControl()
  for (name in c("sampling", "indexFinal", "predictionBounds")) {
    if (!identical(control[[name]], defaults[[name]])) stop("trainControl(", name, ") has no equivalent in cvbridge.")
  }
  selection <- find_caret_function(control$selectionFunction, c("best", "oneSE", "tolerance"))
  if (is.null(selection)) stop("A custom selectionFunction has no equivalent in cvbridge.")
  summary <- find_caret_function(control$summaryFunction, c("defaultSummary", "twoClassSummary", "mnLogLoss"))
  if (is.null(summary)) {
    fun <- match.fun(control$summaryFunction)
    summary <- capture_closure(function(data, lev, model) {
      data$rowIndex <- data$rowIndex + 1L
      as.list(fun(data, if (is.null(lev)) NA else lev, model))
    }, "summaryFunction", source = fun)
  }
  to_zero_based <- function(indices) if (!is.null(indices)) lapply(indices, function(rows) I(as.integer(rows) - 1L))
  names <- c("method", "number", "repeats", "p", "search", "initialWindow", "horizon", "fixedWindow", "skip",
             "returnResamp", "savePredictions", "classProbs")
  changed <- Filter(function(name) !identical(control[[name]], defaults[[name]]) && !anyNA(control[[name]]), names)
  c(control[changed], list(
    summaryFunction = if (!identical(summary, "defaultSummary")) summary,
    selectionFunction = if (selection != "best") selection,
    index = to_zero_based(control[["index"]]), indexOut = to_zero_based(control$indexOut),
    seeds = if (is.list(control$seeds)) list(control$seeds[[length(control$seeds)]][[1L]])
  ))
}

capture_model_arguments <- function(arguments, method) {
  family <- arguments$family
  if (is.function(family)) family <- family()
  if (inherits(family, "family")) {
    if (method == "glmnet") stop("glmnet with a family object has no equivalent in cvbridge.")
    arguments$family <- family$family
    arguments$link <- family$link
  }
  arguments
}

# `arguments` are those of train.default, by their full names.
capture_train <- function(data_arguments, arguments, value, training_data, call) {
  method <- if (is.null(arguments$method)) "rf" else arguments$method
  if (!is.character(method)) stop("A custom model has no equivalent in cvbridge.")
  control <- capture_control(if (is.null(arguments$trControl)) caret::trainControl() else arguments$trControl)
  # In trControl = trainControl(index = createFolds(y)), R draws the indices between two draws of train's own.
  if (!is.null(control[["index"]]) && is.call(call$trControl) && !is.null(value)) {
    control$seeds <- list(value$control$seeds[[length(value$control$seeds)]][[1L]])
  }
  own <- c("method", "preProcess", "metric", "maximize", "trControl", "tuneGrid", "tuneLength")
  grid <- arguments$tuneGrid
  list(
    arguments = c(data_arguments, list(
      method = method, control = control, preProcess = if (!is.null(arguments$preProcess)) I(arguments$preProcess),
      metric = arguments$metric, maximize = arguments$maximize, tuneLength = arguments$tuneLength,
      tuneGrid = if (!is.null(grid)) lapply(as.data.frame(grid), function(column) as.list(as.vector(column))),
      model_arguments = capture_model_arguments(arguments[setdiff(names(arguments), own)], method)
    )),
    answer = if (!is.null(value)) evaluate_silently(build_train_answer(value, training_data))
  )
}

match_default_arguments <- function(dots) {
  call <- as.call(c(quote(train), list(x = NULL, y = NULL), dots))
  matched <- as.list(match.call(utils::getS3method("train", "default", envir = asNamespace("caret")), call))[-1L]
  matched[!names(matched) %in% c("x", "y")]
}

# The arguments in `...` are not forced at entry: train forces them after its first draw, and they may draw too.
train_formula_adapter <- list(
  prepare = function(frame) list(form = frame$form, data = frame$data, na_action = frame$na.action),
  capture = function(frame, value, prepared, caller) {
    evaluate_row_argument <- function(name) {
      if (!is_given(frame, name)) return(NULL)
      stream <- get_stream()
      evaluate_silently({
        rows <- eval(eval(call("substitute", as.name(name)), frame), prepared$data, environment(prepared$form))
        if (!identical(stream, get_stream())) stop(name, " draws random numbers. Assign it to a variable first.")
        if (!is.null(rows)) as.vector(rows)
      })
    }
    na_action <- Find(function(name) identical(match.fun(prepared$na_action), getExportedValue("stats", name)),
                      c("na.fail", "na.omit", "na.exclude"))
    if (is.null(na_action)) stop("This na.action has no equivalent in cvbridge.")
    if (!is.null(frame$contrasts)) stop("audit does not replay train(contrasts = ).")
    data_arguments <- list(model = capture_model(prepared$form, prepared$data), weights = evaluate_row_argument("weights"),
                           subset = evaluate_row_argument("subset"), na_action = if (na_action != "na.fail") "omit")
    expressions <- as.list(eval(quote(substitute(list(...))), frame))
    data <- as.data.frame(prepared$data)
    rows <- seq_len(nrow(data))[if (is.null(data_arguments$subset)) TRUE else data_arguments$subset]
    is_complete <- stats::complete.cases(stats::model.frame(prepared$form, data, na.action = stats::na.pass), data_arguments$weights)
    capture_train(data_arguments, match_default_arguments(eval(quote(list(...)), frame)), value,
                  data[rows[is_complete[rows] %in% TRUE], , drop = FALSE], expressions)
  }
)

train_default_adapter <- list(
  prepare = function(frame) {
    names <- c("method", "preProcess", "metric", "maximize", "trControl", "tuneGrid", "tuneLength")
    given <- filter_given_names(frame, names)
    # train reassigns its arguments. trControl may draw, so it is left for train to force, and evaluated again at exit.
    list(x = frame$x, y = frame$y, weights = frame$weights, given = given,
         values = mget(setdiff(given, "trControl"), frame), control = eval(quote(substitute(trControl)), frame))
  },
  capture = function(frame, value, prepared, caller) {
    arguments <- c(prepared$values, eval(quote(list(...)), frame))
    if ("trControl" %in% prepared$given) arguments$trControl <- evaluate_silently(eval(prepared$control, caller))
    # An index that the expression draws is the one that train used, not a second draw.
    if (!is.null(arguments$trControl[["index"]]) && !is.null(value)) arguments$trControl$index <- value$control[["index"]]
    y <- if (is.factor(prepared$y)) prepared$y else as.vector(prepared$y)
    data_arguments <- list(x = capture_frame(prepared$x), y = y, weights = prepared$weights)
    capture_train(data_arguments, arguments, value, prepared$x, list(trControl = prepared$control))
  }
)

build_train_prediction_answer <- function(value, method) {
  list(predictions = encode_predictions(if (is.data.frame(value)) as.matrix(value) else value), method = method)
}

predict_train_adapter <- list(
  prepare = function(frame) list(object = frame$object, newdata = frame$newdata),
  capture = function(frame, value, prepared, caller) {
    model <- prepared$object
    new <- if (!is.null(prepared$newdata)) as.data.frame(prepared$newdata, optional = TRUE)
    if (!is.null(new) && !is.null(model$terms)) new <- new[names(new) %in% all.vars(stats::delete.response(model$terms))]
    list(arguments = list(object = capture_result(model), newdata = if (!is.null(new)) capture_frame(new), type = frame$type),
         answer = build_train_prediction_answer(value, model$method))
  }
)

ADAPTERS <- list(
  createFolds = create_splitter_adapter("createFolds", "y", "k"),
  createMultiFolds = create_splitter_adapter("createMultiFolds", "y", "k", "times"),
  createDataPartition = create_splitter_adapter("createDataPartition", "y", "times", "p", "groups"),
  createResample = create_splitter_adapter("createResample", "y", "times"),
  createTimeSlices = create_splitter_adapter("createTimeSlices", "y", "initialWindow", "horizon", "fixedWindow", "skip"),
  groupKFold = create_splitter_adapter("groupKFold", "group", "k"),
  train.formula = train_formula_adapter,
  train.default = train_default_adapter,
  predict.train = predict_train_adapter
)

# train: verify ---------------------------------------------------------------------------------------------

# A custom caret model. `fit_model(x, y, weights, candidate)` returns a function of new rows, whose value has a column
# of numbers, or a column of class codes from 0 and then the probabilities.
create_custom_model <- function(parameters, fit_model, levels) {
  list(
    label = "cvbridge", type = c("Regression", "Classification"), library = NULL, grid = function(...) NULL,
    parameters = data.frame(parameter = parameters, class = "numeric", label = parameters),
    sort = function(grid) if (any(c("lambda", "k") %in% parameters)) grid[order(-grid[[rev(parameters)[[1L]]]]), ] else grid,
    fit = function(x, y, wts, param, ...) list(predict_rows = fit_model(as.matrix(x), c(encode_predictions(y)), wts, param)),
    predict = function(modelFit, newdata, ...) {
      values <- cbind(modelFit$predict_rows(as.matrix(newdata)))[, 1L]
      if (is.null(levels)) unname(values) else levels[values + 1L]
    },
    prob = function(modelFit, newdata, ...) {
      stats::setNames(as.data.frame(modelFit$predict_rows(as.matrix(newdata))[, -1L, drop = FALSE]), levels)
    }
  )
}

# caret draws the resamples and pre-processes, and Python fits the estimator.
create_estimator_fitter <- function(fit_and_predict) {
  function(x, y, weights, candidate) {
    if (!is.null(weights)) weights <- as_numbers(weights)
    function(new) matrix(fit_and_predict(unname(x), as_numbers(y), weights, candidate$candidate, unname(new)), nrow(new))
  }
}

# lm, glm and stepAIC, with the offset and the intercept that the formula asks for.
create_regression_fitter <- function(method, arguments, offsets, has_intercept, levels) {
  # A bootstrap sample's repeated rows are named "7", "7.1", and so on.
  to_frame <- function(x) {
    rows <- as.integer(sub("^X?([0-9]+).*", "\\1", rownames(x)))
    data.frame(unname(x), .offset = if (is.null(offsets)) 0 else offsets[rows])
  }
  function(x, y, weights, candidate) {
    data <- cbind(to_frame(x), .outcome = y)
    intercept <- if (method == "lm") as.logical(candidate$intercept) else has_intercept
    formula <- stats::reformulate(c(names(data)[seq_len(ncol(x))], "offset(.offset)"), ".outcome", intercept)
    call <- c(list(formula, data = data, weights = weights), arguments[names(arguments) %in% c("family", "maxit")])
    if (!is.null(levels) && is.null(call$family)) call$family <- "binomial"
    model <- do.call(if (startsWith(method, "glm")) "glm" else "lm", call)
    if (endsWith(method, "StepAIC")) {
      model <- do.call(MASS::stepAIC, c(list(model), arguments[names(arguments) %in% c("direction", "k", "steps", "trace")]))
    }
    function(new) {
      means <- stats::predict(model, to_frame(new), type = "response")
      if (is.null(levels)) means else cbind(means >= 0.5, 1 - means, means)
    }
  }
}

# The pls package, on the columns that vary and with no more components than their rank.
create_component_fitter <- function(method, arguments, levels) {
  function(x, y, weights, candidate) {
    is_varying <- apply(x, 2L, function(column) min(column) < max(column))
    x <- x[, is_varying, drop = FALSE]
    ncomp <- min(candidate$ncomp, qr(scale(x))$rank)
    model <- pls::mvr(y ~ x, ncomp = ncomp, scale = isTRUE(arguments$scale), method = if (method == "pls") "oscorespls" else "svdpc")
    function(new) {
      means <- c(stats::predict(model, new[, is_varying, drop = FALSE], ncomp = ncomp))
      if (is.null(levels)) means else cbind(means > 0.5, stats::plogis(1 - 2 * means), stats::plogis(2 * means - 1))
    }
  }
}

# A greedy search by least squares, from its definition. Ties keep the earlier column.
create_subset_fitter <- function(method) {
  function(x, y, weights, candidate) {
    fit_columns <- function(columns) stats::lm.wfit(cbind(1, x[, columns, drop = FALSE]), y, if (is.null(weights)) 1 + 0 * y else weights)
    find_best <- function(subsets) {
      rss <- vapply(subsets, function(columns) with(fit_columns(columns), sum(weights * residuals^2)), 0)
      subsets[[which(rss <= min(rss) * (1 + 1e-10))[[1L]]]]
    }
    independent <- which(!is.na(fit_columns(seq_len(ncol(x)))$coefficients[-1L]))
    size <- min(candidate$nvmax, length(independent))
    columns <- if (method == "leapBackward") independent else integer()
    while (length(columns) < size) columns <- find_best(lapply(setdiff(seq_len(ncol(x)), columns), function(added) c(columns, added)))
    while (length(columns) > size) columns <- find_best(lapply(rev(columns), function(dropped) setdiff(columns, dropped)))
    coefficients <- fit_columns(columns)$coefficients
    function(new) cbind(1, new[, columns, drop = FALSE]) %*% coefficients
  }
}

create_glmnet_fitter <- function(arguments) {
  function(x, y, weights, candidate) {
    model <- do.call(glmnet::glmnet, c(list(x, y, weights = weights, alpha = candidate$alpha), arguments))
    function(new) stats::predict(model, new, s = candidate$lambda, type = "response")
  }
}

fit_knn <- function(x, y, weights, candidate) {
  function(new) if (candidate$k >= length(y)) rep(mean(y), nrow(new)) else caret::knnregTrain(x, new, y, candidate$k)
}

create_corrected_fitter <- function(method, arguments, offsets, has_intercept, levels) {
  switch(method,
    pls = , pcr = create_component_fitter(method, arguments, levels),
    leapForward = , leapBackward = create_subset_fitter(method),
    glmnet = create_glmnet_fitter(arguments),
    knn = fit_knn,
    create_regression_fitter(method, arguments, offsets, has_intercept, levels)
  )
}

# With `prediction_type`, the answer has the final model's predictions for `new`, or else for the training rows.
run_train <- function(model, method, control, arguments, model_arguments, levels, correction = NULL,
                      fit_and_predict = NULL, summarize = NULL, prediction_type = NULL, new = NULL) {
  # caret attaches the packages of its models, which would mask functions in later tasks.
  attached <- search()
  on.exit(for (name in setdiff(search(), attached)) detach(name, character.only = TRUE))
  data <- model$data
  formula <- build_formula(model)
  # caret stops on a variable that is not a column, such as d in poly(x, d), so its value is written in.
  formula[[3L]] <- do.call(substitute, list(formula[[3L]], as.list(model$values)))
  rows <- find_complete_rows(model)
  if (!is.null(model_arguments$link)) {
    model_arguments$family <- match.fun(model_arguments$family)(model_arguments$link)
    model_arguments$link <- NULL
  }
  if (endsWith(method, "StepAIC")) model_arguments$trace <- 0
  control$summaryFunction <- if (is.null(summarize)) getExportedValue("caret", control$summaryFunction) else {
    function(data, lev, model) {
      # caret first calls the function on a dummy frame, to learn the metrics' names.
      data$rowIndex <- if (is.null(data$rowIndex)) seq_len(nrow(data)) - 1L else data$rowIndex - 1L
      unlist(summarize(data))
    }
  }
  if (!is.null(arguments$tuneGrid)) arguments$tuneGrid <- as.data.frame(arguments$tuneGrid)
  fit_model <- if (!is.null(fit_and_predict)) create_estimator_fitter(fit_and_predict)
  # A corrected model finds each row's offset by its row name.
  if (!is.null(new)) rownames(new) <- nrow(data) + seq_len(nrow(new))
  if (!is.null(correction)) {
    predictors <- stats::delete.response(stats::terms(formula))
    get_offsets <- function(rows) stats::model.offset(stats::model.frame(predictors, rows, na.action = stats::na.pass))
    offsets <- c(get_offsets(data), if (!is.null(new)) get_offsets(new))
    fit_model <- create_corrected_fitter(method, model_arguments, offsets, correction$has_intercept, levels)
  }
  call <- c(
    list(formula, data = data, trControl = do.call(caret::trainControl, control), na.action = quote(na.omit)),
    list(method = if (is.null(fit_model)) method else create_custom_model(names(arguments$tuneGrid), fit_model, levels)),
    parse_row_arguments(model), arguments, if (is.null(fit_model)) model_arguments
  )
  call$subset <- model$subset
  call$contrasts <- model$parameters$contrasts
  tryCatch(suppressMessages(suppressWarnings({
    utils::capture.output(value <- do.call(caret::train, call))
    if (!is.null(prediction_type)) {
      if (model$has_learned_terms) value <- fix_learned_terms(value, data)
      predictions <- stats::predict(value, if (is.null(new)) data[rows, , drop = FALSE] else new, prediction_type)
      return(build_train_prediction_answer(predictions, method))
    }
    answer <- build_train_answer(value, data[rows, , drop = FALSE])
    # A corrected model has no sub-models, so caret draws more seeds for it.
    if (is.null(correction)) answer$stream <- get_stream()
    answer
  })), error = function(e) list(error = conditionMessage(e)))
}
