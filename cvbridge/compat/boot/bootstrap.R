# The R side of bootstrap_functions.py.

INTERVAL_NAMES <- c(norm = "normal", basic = "basic", stud = "student", perc = "percent", bca = "bca")

build_boot_answer <- function(value) {
  t0 <- as.double(value$t0)
  list(t0 = I(t0), t = as_numbers(value$t), bias = as_numbers(colMeans(value$t, na.rm = TRUE) - t0),
       se = as_numbers(apply(value$t, 2L, stats::sd, na.rm = TRUE)))
}

# The limits of each interval that is finite.
build_intervals_answer <- function(value) {
  limits <- lapply(unclass(value)[intersect(INTERVAL_NAMES, names(value))], function(row) utils::tail(as.double(row), 2L))
  list(t0 = as.double(value$t0), limits = Filter(function(pair) all(is.finite(pair)), limits))
}

# audit ----------------------------------------------------------------------------------------------------

# The values of those of `names` that the call gave.
get_given_arguments <- function(frame, names) {
  mget(filter_given_names(frame, names), frame)
}

refuse_given_arguments <- function(given, names) {
  unsupported <- intersect(names(Filter(Negate(is.null), given)), names)
  if (length(unsupported)) stop("cvbridge does not implement the argument ", unsupported[[1L]], ".")
}

# Evaluates the statistic on all rows, and returns the lm or glm fit whose coefficients it returns, if any.
inspect_statistic <- function(statistic, arguments) {
  fit <- NULL
  record_fit <- function(name) function(...) {
    call <- sys.call()
    call[[1L]] <- call("::", quote(stats), as.name(name))
    fit <<- eval.parent(call)
  }
  statistic <- copy_closure(statistic)
  if (is_user_function(statistic)) {
    environment(statistic) <- list2env(list(lm = record_fit("lm"), glm = record_fit("glm")), parent = environment(statistic))
  }
  seed <- globalenv()$.Random.seed
  value <- do.call(statistic, arguments, quote = TRUE)
  if (!identical(seed, globalenv()$.Random.seed)) stop("The statistic draws random numbers, which audit cannot replay.")
  if (is.null(fit) || !identical(as.vector(value), as.vector(stats::coef(fit)))) return(NULL)
  fit$call$subset <- NULL
  fit
}

capture_statistic <- function(statistic, data, dots, stype) {
  evaluate <- function(sample) {
    as.double(do.call(statistic, c(list(data, if (stype == "i") sample + 1L else sample), dots), quote = TRUE))
  }
  capture_closure(evaluate, "statistic", source = statistic, passed = 2L)
}

capture_boot <- function(frame, value, prepared, caller) {
  data <- prepared$data
  sim <- prepared[["sim"]]
  if (!is.null(sim) && sim != "ordinary") stop("cvbridge does not implement sim = \"", sim, "\".")
  refuse_given_arguments(prepared, c("weights", if (any(prepared[["m"]] > 0)) "m"))
  if (length(prepared$R) != 1L) stop("R must be one number.")
  if (isTRUE(prepared$simple) && isTRUE(frame$parallel != "no")) stop("With simple = TRUE, parallel workers draw the samples.")
  stype <- match.arg(prepared$stype, c("i", "f", "w"))
  strata <- prepared$strata
  has_text_strata <- is.character(strata) && anyNA(as.numeric(strata))
  if (!is.null(strata)) strata <- as.numeric(if (has_text_strata) factor(strata) else strata)
  row_count <- NROW(data)
  sizes <- if (is.null(strata)) rep(row_count, row_count) else stats::ave(strata, strata, FUN = length)
  all_rows <- switch(stype, i = seq_len(row_count), f = rep(1, row_count), w = 1 / sizes)
  dots <- eval(quote(list(...)), frame)
  fit <- inspect_statistic(prepared$statistic, c(list(data, all_rows), dots))
  model <- if (!is.null(fit) && stype == "i") tryCatch(capture_model(fit, data), error = function(e) NULL)
  captured_data <- if (is.data.frame(data)) capture_frame(data) else if (is.numeric(data)) I(unname(unclass(data))) else I(seq_len(row_count))
  list(
    arguments = list(data = captured_data, statistic = capture_statistic(prepared$statistic, data, dots, stype), model = model,
                     R = prepared$R, strata = if (!is.null(strata)) I(strata), stype = if (stype != "i") stype,
                     simple = if (isTRUE(prepared$simple)) TRUE),
    answer = if (!is.null(value)) build_boot_answer(value),
    observations = list(has_text_strata = has_text_strata)
  )
}

# Whether the second value of a boot result is consistent with the variance of its first. If so, the port
# states the script's assumption as index=[0, 1]. Otherwise audit reports R's studentized interval as wrong.
has_plausible_variance <- function(result) {
  if (length(result$t0) < 2L || identical(names(result$t0)[1L], "(Intercept)")) return(FALSE)
  t <- result$t[is.finite(result$t[, 1L]) & is.finite(result$t[, 2L]), , drop = FALSE]
  ratio <- stats::var(t[, 1L]) / mean(t[, 2L])
  isTRUE(result$t0[[2L]] > 0 && all(t[, 2L] >= 0) && ratio >= 1 / 3 && ratio <= 3)
}

capture_boot_ci <- function(frame, value, prepared, caller) {
  refuse_given_arguments(prepared, c("t0", "t", "L", "h", "hdot", "hinv"))
  if (length(prepared$conf) > 1L) stop("cvbridge takes one level in conf. Call boot.ci once for each.")
  types <- if (!is.null(prepared$type) && !"all" %in% prepared$type) prepared$type
  # R omits a studentized interval that has no variances, with a warning.
  if (!is.null(value) && is.null(value$student)) types <- setdiff(types, "stud")
  index <- prepared$index
  if (is.null(index) && ("stud" %in% types || has_plausible_variance(prepared$boot.out))) {
    index <- seq_len(min(2L, length(prepared$boot.out$t0)))
  }
  if (is.character(index)) index <- match(index, names(prepared$boot.out$t0))
  list(
    arguments = list(boot.out = capture_result(prepared$boot.out), conf = prepared$conf, type = if (length(types)) I(types),
                     index = if (!is.null(index)) I(as.integer(index) - 1L), var.t0 = unname(prepared[["var.t0"]]),
                     var.t = if (!is.null(prepared[["var.t"]])) as_numbers(prepared[["var.t"]])),
    answer = if (!is.null(value)) build_intervals_answer(value)
  )
}

ADAPTERS <- list(
  boot = list(
    prepare = function(frame) {
      get_given_arguments(frame, c("data", "statistic", "R", "sim", "stype", "strata", "m", "weights", "simple"))
    },
    capture = capture_boot
  ),
  boot.ci = list(
    prepare = function(frame) get_given_arguments(frame, setdiff(names(formals(boot::boot.ci)), "...")),
    capture = capture_boot_ci
  )
)

# verify ---------------------------------------------------------------------------------------------------

# A function of row numbers that gives coef(update(fit, subset = rows)), with NA for a column that is lost.
create_coefficient_statistic <- function(model) {
  full <- fit_model(model, model$data, subset = model$subset)
  call <- get_adapter(full)$build_refit_call(full)
  if (is.null(call)) call <- build_fit_call(model)
  in_subset <- if (is.null(model$subset)) seq_len(nrow(model$data)) else model$subset
  function(rows) {
    counts <- tabulate(rows, nrow(model$data))
    if (!is.null(model$subset)) rows <- rep(in_subset, counts[in_subset])
    values <- tryCatch(get_model_coefficients(fit_model(model, model$data, call, rows)), error = function(e) NULL)
    if (length(values) == length(get_model_coefficients(full))) return(values)
    # R drops the factor levels that a sample lacks. The other rows keep them, at a weight of zero.
    call$weights <- call("*", if (is.null(call$weights)) 1 else call$weights, as.double(counts > 0))
    get_model_coefficients(fit_model(model, model$data, call, c(rows, in_subset[counts[in_subset] == 0])))
  }
}

# The result of boot::boot, with the `frequencies` of each sample if boot.array cannot draw them again.
draw_bootstrap <- function(evaluate, scheme) {
  rows <- seq_along(scheme$strata)
  sizes <- tabulate(scheme$strata)[scheme$strata]
  frequencies <- list()
  statistic <- function(data, sample) {
    if (scheme$simple && scheme$R >= length(rows)) frequencies[[length(frequencies) + 1L]] <<- tabulate(sample, length(rows))
    evaluate(if (has_wrong_weights) sample / sizes else sample)
  }
  has_wrong_weights <- scheme$stype == "w" && any(sizes != sizes[[1L]])
  result <- boot::boot(rows, statistic, scheme$R, stype = if (has_wrong_weights) "f" else scheme$stype,
                       strata = scheme$strata, simple = scheme$simple)
  result$stype <- scheme$stype
  result$statistic <- function(data, sample) evaluate(sample)
  result$frequencies <- do.call(rbind, frequencies[-1L])
  result
}

# boot::empinf's values, from the samples that were drawn, and by the jackknife if its regression is singular.
compute_influence <- function(result, index) {
  strata <- result$strata
  sizes <- tabulate(strata)[strata]
  if (is.null(result$frequencies)) {
    influence <- boot::empinf(result, index = index)
  } else {
    is_finite <- is.finite(result$t[, index])
    design <- cbind(1, sweep(result$frequencies, 2L, sizes, "/")[, duplicated(strata)])
    slopes <- stats::lm.fit(design[is_finite, ], result$t[is_finite, index])$coefficients[-1L]
    influence <- replace(numeric(length(strata)), duplicated(strata), slopes)
    influence <- influence - stats::ave(influence, strata)
  }
  if (anyNA(influence[sizes > 1L])) influence <- boot::empinf(result, index = index, type = "jack")
  replace(influence, sizes == 1L, 0)
}

summarize_bootstrap <- function(result, intervals) {
  if (is.null(intervals)) return(build_boot_answer(result))
  index <- intervals$index[[1L]]
  t0 <- result$t0[[index]]
  result$t[which(abs(result$t[, index] - t0) <= intervals$tie_tolerance * abs(t0)), index] <- t0
  influence <- if ("bca" %in% intervals$type) compute_influence(result, index)
  build_intervals_answer(boot::boot.ci(result, intervals$conf, unclass(intervals$type), unclass(intervals$index),
                                       intervals[["var_t0"]], intervals[["var_t"]], L = influence))
}

run_function_bootstrap <- function(statistic, scheme, intervals) {
  evaluate <- function(sample) as.double(statistic(I(unname(c(if (scheme$stype == "i") sample - 1L else sample)))))
  summarize_bootstrap(draw_bootstrap(evaluate, scheme), intervals)
}

# `undefined` holds the positions in t of the coefficients that Python could not estimate. They are dropped only
# from the replicates in which R's fit lost rank too.
run_coefficient_bootstrap <- function(model, undefined, scheme, intervals) {
  result <- draw_bootstrap(create_coefficient_statistic(model), scheme)
  has_lost_rank <- rowSums(is.na(result$t)) > sum(is.na(result$t0))
  result$t[intersect(undefined, which(has_lost_rank[row(result$t)]))] <- NA
  summarize_bootstrap(result, intervals)
}
