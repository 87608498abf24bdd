# The R side of r_functions.py.

# The arguments of `call` that lm shares with regsubsets' formula method, as a fit of lm.
fit_equivalent_lm <- function(formula, call, caller) {
  call <- match.call(utils::getS3method("regsubsets", "formula", envir = asNamespace("leaps")), call, envir = caller)
  call <- call[c(1L, which(names(call) %in% c("data", "weights", "subset", "na.action")))]
  call[[1L]] <- quote(stats::lm)
  call$formula <- formula
  attach_arguments(evaluate_silently(eval(call, caller)), caller)
}

# The same for the default method.
fit_matrix_lm <- function(x, y, weights, intercept) {
  data <- data.frame(as.matrix(x) + 0, as.vector(y), weights)
  names <- make.names(c(if (is.null(colnames(x))) paste0("x", seq_len(NCOL(x))) else colnames(x), "y", "w"), unique = TRUE)
  names(data) <- names
  formula <- stats::reformulate(names[seq_len(NCOL(x))], names[[NCOL(x) + 1L]], intercept, globalenv())
  arguments <- c(list(formula, data = quote(data)), if (any(weights != 1)) list(weights = as.name(names[[length(names)]])))
  fit <- do.call(stats::lm, arguments)
  fit$data <- data
  fit
}

# The subsets and statistics of a regsubsets object, with its columns in their original order.
summarize_regsubsets <- function(object) {
  summary <- summary(object)
  names <- c(if (object$intercept) "(Intercept)", utils::tail(names(object$force.in), object$np - object$intercept))
  list(names = names, sizes = as.integer(rownames(summary$which)), included = summary$which[, names, drop = FALSE],
       columns = list(rss = summary$rss, r2 = summary$rsq, adj_r2 = summary$adjr2, cp = summary$cp, bic = summary$bic))
}

encode_subsets <- function(sizes, included, coefficients) {
  list(sizes = I(sizes), subsets = I(unname(apply(included, 1L, function(row) toString(which(row))))),
       coef = as_numbers(coefficients))
}

prepare_regsubsets <- function(frame) {
  mget(c("x", "nbest", "nvmax", "force.out", "intercept", "method"), frame)
}

capture_regsubsets <- function(value, prepared, fit) {
  method <- match.arg(prepared$method, c("exhaustive", "backward", "forward", "seqrep"))
  is_forced <- utils::tail(value$force.in, value$np - value$intercept)
  arguments <- list(
    model = capture_model(fit), nbest = prepared$nbest, nvmax = prepared$nvmax, method = method,
    force_in = if (any(is_forced)) I(utils::tail(names(fit$coefficients), length(is_forced))[is_forced]),
    has_force_out = length(prepared$force.out) > 0L
  )
  search <- summarize_regsubsets(value)
  coefficients <- vapply(seq_along(search$sizes), function(id) {
    estimates <- evaluate_silently(stats::coef(value, id))
    replace(numeric(length(search$names)), match(names(estimates), search$names), estimates)
  }, numeric(length(search$names)))
  answer <- c(encode_subsets(search$sizes, search$included, coefficients), list(columns = lapply(search$columns, as_numbers)))
  list(arguments = arguments, answer = answer)
}

ADAPTERS <- list(
  regsubsets.formula = list(
    prepare = prepare_regsubsets,
    capture = function(frame, value, prepared, caller) {
      if (is.null(value)) return(NULL)
      if (!prepared$intercept) stop("regsubsets(intercept = FALSE) with a formula has no equivalent. Give x and y.")
      capture_regsubsets(value, prepared, fit_equivalent_lm(prepared$x, value$call, caller))
    }
  ),
  regsubsets.default = list(
    prepare = function(frame) c(prepare_regsubsets(frame), mget(c("y", "weights"), frame)),
    capture = function(frame, value, prepared, caller) {
      if (is.null(value)) return(NULL)
      capture_regsubsets(value, prepared, fit_matrix_lm(prepared$x, prepared$y, prepared$weights, prepared$intercept))
    }
  )
)

MAX_ENUMERATED_SUBSETS <- 20000

# The design of `fit` on `data`, with the sum of its offsets.
build_design <- function(fit, data) {
  terms <- delete.response(terms(fit))
  frame <- model.frame(terms, data, xlev = fit$xlevels)
  offsets <- list(0, model.offset(frame), eval(fit$call$offset, data, environment(terms)))
  list(x = model.matrix(terms, frame, fit$contrasts), offset = Reduce(`+`, Filter(length, offsets)))
}

# regsubsets ignores offsets and counts rows of zero weight, so the problem has neither.
build_problem <- function(fit, forced_names) {
  weights <- if (is.null(fit$weights)) rep(1, nrow(fit$model)) else fit$weights
  y <- as.double(select_response(fit, model.response(fit$model))) - if (is.null(fit$offset)) 0 else fit$offset
  x <- build_design_matrix(fit)[weights > 0, , drop = FALSE]
  list(x = x, y = y[weights > 0], weights = weights[weights > 0], forced = which(colnames(x) %in% forced_names),
       intercept = attr(terms(fit), "intercept"))
}

solve_subset <- function(problem, columns) {
  fit <- lm.wfit(problem$x[, columns, drop = FALSE], problem$y, problem$weights)
  list(columns = columns[!is.na(fit$coefficients)], rss = sum(problem$weights * fit$residuals^2),
       coef = replace(numeric(ncol(problem$x)), columns, replace(fit$coefficients, is.na(fit$coefficients), 0)))
}

# The first of `subsets` with full rank and, up to rounding error, the minimum RSS.
find_best_subset <- function(problem, subsets) {
  base_rank <- length(solve_subset(problem, problem$forced)$columns)
  rss <- vapply(subsets, function(subset) {
    fit <- solve_subset(problem, c(problem$forced, subset))
    if (length(fit$columns) == base_rank + length(subset)) fit$rss else Inf
  }, 0)
  subsets[[which(rss <= min(rss) * (1 + 1e-10) + 1e-24 * sum(problem$weights * problem$y^2))[[1L]]]]
}

# The subsets of `free` with 1 to `max_count` columns, without leaps.
search_by_definition <- function(problem, free, max_count, method) {
  subsets <- list()
  if (method == "exhaustive") {
    if (sum(choose(length(free), seq_len(max_count))) > MAX_ENUMERATED_SUBSETS) {
      stop("There are too many subsets to enumerate without leaps, which needs a design of full rank.", call. = FALSE)
    }
    for (count in seq_len(max_count)) {
      subsets[[count]] <- find_best_subset(problem, combn(length(free), count, function(positions) free[positions], FALSE))
    }
  } else if (method == "forward") {
    current <- integer()
    for (count in seq_len(max_count)) {
      current <- subsets[[count]] <- find_best_subset(problem, lapply(setdiff(free, current), c, current))
    }
  } else {
    current <- setdiff(solve_subset(problem, c(problem$forced, free))$columns, problem$forced)
    while (length(current)) {
      subsets[[length(current)]] <- current
      current <- find_best_subset(problem, lapply(rev(current), setdiff, x = current))
    }
  }
  subsets
}

# The fit of each size. leaps searches wherever it can: on a design of full rank with two or more free columns.
search_sizes <- function(problem, sizes, method, use_leaps) {
  forced <- problem$forced
  base_rank <- length(solve_subset(problem, forced)$columns)
  adds_rank <- function(column) length(solve_subset(problem, c(forced, column))$columns) > base_rank
  free <- Filter(adds_rank, setdiff(seq_len(ncol(problem$x)), forced))
  rank <- length(solve_subset(problem, c(forced, free))$columns)
  counts <- pmin(sizes - (length(forced) - problem$intercept), rank - base_rank)
  statistics <- NULL
  if (use_leaps && rank == length(c(forced, free)) && length(free) > 1L && max(counts) > 0L) {
    columns <- setdiff(c(forced, free), seq_len(problem$intercept))
    # Without an intercept, leaps ignores the weights in the null deviance, so they are applied to the rows.
    row_scales <- if (problem$intercept) 1 else sqrt(problem$weights)
    x <- problem$x[, columns] * row_scales
    colnames(x) <- paste0("x", columns)
    force_in <- which(columns %in% forced)
    statistics <- summarize_regsubsets(leaps::regsubsets(
      x, problem$y * row_scales, problem$weights / row_scales^2, nvmax = length(force_in) + max(counts),
      force.in = if (length(force_in)) force_in, intercept = problem$intercept == 1L, method = method, really.big = TRUE
    ))
    subsets <- lapply(seq_len(max(counts)), function(count) free[statistics$included[count, paste0("x", free)]])
  } else {
    subsets <- search_by_definition(problem, free, max(counts), method)
  }
  fits <- lapply(counts, function(count) solve_subset(problem, c(forced, if (count > 0L) sort(subsets[[count]]))))
  list(fits = fits, statistics = statistics)
}

# The statistics of leaps by their formulas, replaced by its own values for the sizes that it reports.
compute_size_statistics <- function(problem, search, sizes) {
  n <- length(problem$y)
  rss_floor <- 1e-24 * sum(problem$weights * problem$y^2)
  full <- solve_subset(problem, seq_len(ncol(problem$x)))
  k <- vapply(search$fits, function(fit) length(fit$columns), 0)
  rss <- vapply(search$fits, function(fit) if (fit$rss > rss_floor) fit$rss else 0, 0)
  ratio <- rss / solve_subset(problem, seq_len(problem$intercept))$rss
  columns <- list(size = sizes, rss = rss, r2 = 1 - ratio, adj_r2 = 1 - ratio * (n - problem$intercept) / (n - k),
                  aic = n * log(ratio) + 2 * k, bic = n * log(ratio) + log(n) * k)
  if (full$rss <= rss_floor || n == length(full$columns)) return(columns)
  columns$cp <- rss / full$rss * (n - length(full$columns)) + 2 * k - n
  rows <- match(sizes, search$statistics$sizes)
  for (name in names(search$statistics$columns)) {
    columns[[name]][!is.na(rows)] <- search$statistics$columns[[name]][rows[!is.na(rows)]]
  }
  columns
}

run_best_subsets <- function(model, loss, plan, outer_plan, options, use_leaps) {
  answer <- run_on_complete_rows(model, function(data, fit) {
    scorer <- create_scorer(loss, model, fit, data, options$larger_is_better)
    is_counted <- if (is.null(fit$weights)) rep(TRUE, nrow(data)) else fit$weights > 0
    search_rows <- function(train, sizes) {
      trained <- refit_on_rows(model, fit, data, train)
      problem <- build_problem(trained, options$forced)
      search <- search_sizes(problem, sizes, options$method, use_leaps)
      coefficients <- do.call(cbind, lapply(search$fits, `[[`, "coef"))
      predict <- function(test) with(build_design(trained, data[test, , drop = FALSE]), x %*% coefficients + offset)
      c(search, list(problem = problem, coefficients = coefficients, predict = predict))
    }
    evaluate_stage <- function(stage) {
      # Sizes stop at the rank, and by default where a training set would have no residual degrees of freedom.
      trains <- if (is.null(plan) || is.null(stage$inner)) list(stage$rows) else stage$inner$train
      row_limit <- min(vapply(trains, function(rows) sum(is_counted[rows]), 0)) - 1
      intercept <- attr(terms(fit), "intercept")
      rank <- refit_on_rows(model, fit, data, stage$rows)$rank
      sizes <- options$min_size:min(rank - intercept, if (is.null(options$max_size)) row_limit - intercept else options$max_size)
      search <- search_rows(stage$rows, sizes)
      columns <- compute_size_statistics(search$problem, search, sizes)
      columns$train <- apply(search$predict(stage$rows), 2L, function(yhat) mean(scorer$evaluate(scorer$y[stage$rows], yhat)))
      list(search = search, columns = columns, test_predictions = search$predict(stage$test),
           inner_predictions = predict_splits(stage$inner, function(train, test) search_rows(train, sizes)$predict(test)))
    }
    stages <- list_stages(nrow(data), plan, outer_plan, options)
    evaluations <- lapply(stages, evaluate_stage)
    search <- evaluations[[1L]]$search
    included <- do.call(rbind, lapply(search$fits, function(fit) seq_len(ncol(search$problem$x)) %in% fit$columns))
    c(summarize_selection(scorer, stages, evaluations, options),
      encode_subsets(evaluations[[1L]]$columns$size, included, search$coefficients))
  })
  # An error of leaps leads to the search without it, which has no further fallback.
  if (!use_leaps && !is.null(answer$error)) stop(answer$error, call. = FALSE)
  answer
}
