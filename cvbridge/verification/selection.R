# Selection among candidates, by its definition. Loaded after tasks.R.
#
# A stage is one run of the selection: first on all rows, and then on each outer training set. It has `rows`, the
# `inner` splits of those rows, and the outer `test` rows. Its evaluation has a column for each candidate in
# `inner_predictions` and `test_predictions`, and `columns`, a list of the other scores with the `size`.

# `request` is from encode_splits() in selection_parity.py.
draw_requested_splits <- function(plan, request, n) {
  if (is.null(plan)) return(NULL)
  if (!is.null(request$random_seed)) {
    if (is.null(globalenv()$.Random.seed)) set.seed(NULL)
    previous_stream <- globalenv()$.Random.seed
    on.exit(assign(".Random.seed", previous_stream, globalenv()))
    assign(".Random.seed", request$random_seed, globalenv())
  }
  splits <- draw_splits(plan, n)
  list(labels = splits[["labels"]], test = splits$test, repeats = splits$of,
       train = lapply(seq_along(splits$test), function(j) seq_len(n)[get_train_indices(splits, j)]),
       clusters = if (is.null(request$groups)) seq_len(n) else request$groups)
}

restrict_splits <- function(splits, rows) {
  splits[c("test", "train")] <- lapply(splits[c("test", "train")], lapply, function(part) part[part %in% rows])
  is_usable <- lengths(splits$test) > 0L & lengths(splits$train) > 0L
  splits[c("test", "train", "repeats")] <- lapply(splits[c("test", "train", "repeats")], `[`, is_usable)
  splits
}

list_stages <- function(n, plan, outer_plan, options) {
  inner <- draw_requested_splits(plan, options$inner, n)
  outer <- draw_requested_splits(outer_plan, options$outer, n)
  build_stage <- function(train, test) {
    rows <- sort(unique(train))
    list(rows = rows, test = test, inner = if (identical(options$criterion, "cv")) restrict_splits(inner, rows))
  }
  # Without inner splits, the chosen candidate's optimistic risk comes from the outer ones.
  first <- list(rows = seq_len(n), test = 1L, inner = if (is.null(inner)) outer else inner, outer = outer)
  c(list(first), Map(build_stage, outer$train, outer$test))
}

# `predict_rows(train, test)` returns a vector, or a matrix with a column for each candidate.
predict_splits <- function(splits, predict_rows) {
  do.call(rbind, Map(function(train, test) matrix(predict_rows(train, test), length(test)), splits$train, splits$test))
}

# By repeat and then by row, and flattened by column.
order_predictions <- function(splits, predictions) {
  as_numbers(predictions[order(rep(splits$repeats, lengths(splits$test)), unlist(splits$test)), ])
}

create_scorer <- function(loss, model, fit, data, larger_is_better) {
  list(y = evaluate_response(fit, data), evaluate = get_loss_function(loss, model, fit), sign = if (larger_is_better) -1 else 1,
       is_pairwise = loss$built_in && loss$name == "auc")
}

pool_risk <- function(scorer, splits, yhat) {
  y <- scorer$y[unlist(splits$test)]
  pools <- split(seq_along(y), rep(if (scorer$is_pairwise) seq_along(splits$test) else splits$repeats, lengths(splits$test)))
  weights <- vapply(pools, function(positions) if (scorer$is_pairwise) sum(y[positions]) * sum(1 - y[positions]) else length(positions), 0)
  weighted.mean(vapply(pools, function(positions) mean(scorer$evaluate(y[positions], yhat[positions])), 0), weights)
}

# The standard error of each column's mean, with cases clustered by group or by row.
compute_clustered_se <- function(losses, clusters) {
  sums <- rowsum(sweep(losses, 2L, colMeans(losses)), clusters)
  sqrt(nrow(sums) / (nrow(sums) - 1) * colSums(sums^2)) / nrow(losses)
}

# A tie, up to rounding error, goes to the smallest candidate and then to the first.
find_lowest <- function(scores, size) {
  minimum <- min(scores[is.finite(scores)])
  tied <- which(is.finite(scores) & scores <= minimum + 1e-10 * abs(minimum))
  tied[[which.min(size[tied])]]
}

# The columns of the table, and the candidate that each rule chooses.
compare_predictions <- function(scorer, splits, predictions, size) {
  rows <- unlist(splits$test)
  y <- scorer$y[rows]
  cv <- apply(predictions, 2L, pool_risk, scorer = scorer, splits = splits)
  is_exact <- apply(abs(predictions - y), 2L, max) <= 1e-12 * max(abs(y))
  best <- find_lowest(scorer$sign * cv, size)
  choose <- function(index) if (any(is_exact)) find_lowest(ifelse(is_exact, 0, NA), size) else index
  losses <- lapply(seq_along(cv), function(j) scorer$sign * scorer$evaluate(y, predictions[, j]))
  if (length(y) == 1L || length(losses[[1L]]) != length(y)) {
    return(list(columns = list(cv = cv, difference = abs(cv - cv[[choose(best)]])), choices = list(min = choose(best))))
  }
  losses <- do.call(cbind, losses)
  differences <- losses - losses[, best]
  is_tied <- apply(abs(differences), 2L, max) <= 1e-10 * max(abs(losses[, best]))
  differences[, which(is_tied)] <- 0
  clusters <- splits$clusters[rows]
  columns <- list(cv = cv, se = compute_clustered_se(losses, clusters), difference = colMeans(differences),
                  difference_se = compute_clustered_se(differences, clusters))
  columns$p_value <- 2 * pt(-abs(columns$difference) / columns$difference_se, length(unique(clusters)) - 1)
  columns$p_value[which(is_tied)] <- 1
  columns$p_value[[best]] <- NA
  choose_within <- function(margin) {
    within <- which(columns$difference <= margin)
    smallest <- within[size[within] == min(size[within])]
    choose(smallest[[find_lowest(scorer$sign * cv[smallest], size[smallest])]])
  }
  choices <- list(min = choose(best))
  if (!is.na(columns$se[[best]])) {
    choices[c("one_se", "one_se_paired")] <- list(choose_within(columns$se[[best]]), choose_within(columns$difference_se))
  }
  list(columns = columns, choices = choices)
}

# `choices` are named by rule for cross-validation, and otherwise by criterion.
score_stage <- function(scorer, stage, evaluation) {
  columns <- evaluation$columns
  signs <- c(aic = 1, bic = 1, cp = 1, adj_r2 = -1, oracle = scorer$sign)
  choose <- function(name) find_lowest(pmax(signs[[name]] * columns[[name]], -1e300), columns$size)
  is_defined <- vapply(names(signs), function(name) any(!is.na(columns[[name]])), NA)
  choices <- sapply(names(signs)[is_defined], choose, simplify = FALSE)
  cv <- if (!is.null(stage$inner)) compare_predictions(scorer, stage$inner, evaluation$inner_predictions, columns$size)
  list(columns = c(columns, cv$columns), choices = c(choices, cv$choices))
}

summarize_outer <- function(scorer, outer, predictions, optimistic) {
  columns <- compare_predictions(scorer, outer, predictions, 1)$columns
  list(folds = outer$labels, predictions = order_predictions(outer, predictions), risk = columns$cv,
       se = columns[["se"]], optimistic = optimistic)
}

summarize_selection <- function(scorer, stages, evaluations, options) {
  scores <- Map(score_stage, list(scorer), stages, evaluations)
  key <- if (options$criterion == "cv") options$rule else options$criterion
  chosen <- vapply(scores, function(stage_scores) stage_scores$choices[[key]], 0)
  first <- stages[[1L]]
  answer <- list(columns = lapply(scores[[1L]]$columns, as_numbers), choices = scores[[1L]]$choices,
                 chosen = chosen[[1L]], folds = first$inner$labels)
  if (!is.null(first$inner)) answer$predictions <- order_predictions(first$inner, evaluations[[1L]]$inner_predictions)
  if (!is.null(first$outer)) {
    predictions <- Map(function(evaluation, j) evaluation$test_predictions[, j], evaluations[-1L], chosen[-1L])
    optimistic <- scores[[1L]]$columns$cv[[chosen[[1L]]]]
    answer$outer <- summarize_outer(scorer, first$outer, cbind(unlist(predictions)), optimistic)
  }
  answer
}

# Refits `fit` as cross-validation does, which for some models starts from its estimates.
refit_on_rows <- function(model, fit, data, rows) {
  call <- get_adapter(fit)$build_refit_call(fit)
  fit_model(model, data[rows, , drop = FALSE], if (is.null(call)) build_fit_call(model) else call)
}

predict_refit <- function(model, fit, data, train, test) {
  predict_response(refit_on_rows(model, fit, data, train), data[test, , drop = FALSE])
}

# One candidate of `select`, at every stage. `sizes` is NULL if the model has a likelihood and a rank.
evaluate_candidate_task <- function(model, plan, outer_plan, options, sizes) {
  full <- fit_complete_rows(model)
  stages <- list_stages(nrow(full$data), plan, outer_plan, options)
  evaluate_stage <- function(stage, index) {
    fit <- if (index == 1L) full$fit else refit_on_rows(model, full$fit, full$data, stage$rows)
    predict_rows <- function(train, test) predict_refit(model, fit, full$data, train, test)
    statistics <- if (is.null(sizes)) {
      list(size = fit$rank, aic = AIC(fit), bic = BIC(fit), rss = deviance(fit), n = nobs(fit))
    } else {
      list(size = sizes[[index]])
    }
    c(statistics, list(inner_predictions = as_numbers(predict_splits(stage$inner, predict_rows)),
                       test_predictions = as_numbers(predict_response(fit, full$data[stage$test, , drop = FALSE]))))
  }
  list(fit = full$answer, stages = Map(evaluate_stage, stages, seq_along(stages)))
}

# `candidates` has the `stages` that evaluate_candidate_task() returned for each. `true_risks` are verified apart.
choose_candidate_task <- function(model, loss, plan, outer_plan, options, candidates, true_risks) {
  full <- fit_complete_rows(model)
  stages <- list_stages(nrow(full$data), plan, outer_plan, options)
  evaluations <- lapply(seq_along(stages), function(index) {
    bind <- function(name) do.call(cbind, lapply(candidates, function(candidate) as.double(candidate[[index]][[name]])))
    columns <- sapply(c("size", "aic", "bic", "rss", "n"), function(name) c(bind(name)), simplify = FALSE)
    if (any(lengths(columns) < length(candidates))) {
      columns <- columns["size"]
    } else {
      largest <- order(-columns$size, columns$rss)[[1L]]
      variance <- columns$rss[[largest]] / (columns$n[[largest]] - columns$size[[largest]])
      columns$cp <- columns$rss / variance + 2 * columns$size - columns$n
    }
    columns$oracle <- true_risks
    list(columns = columns[intersect(names(columns), options$columns)], inner_predictions = bind("inner_predictions"),
         test_predictions = bind("test_predictions"))
  })
  scorer <- create_scorer(loss, model, full$fit, full$data, options$larger_is_better)
  summarize_selection(scorer, stages, evaluations, options)
}
