# Each scheme of `Folds`, drawn with R's own sample().

assign_labels <- function(order, labels) replace(labels, order, labels)

compute_boot_fold_count <- function(n, k) {
  counts <- unique(round(n / seq_len(n %/% 2)))
  counts[[which.min(abs(counts - k))]]
}

shuffle_within_strata <- function(strata) {
  shuffled <- sample.int(length(strata))
  shuffled[order(strata[shuffled])]
}

# A label for each of n rows or groups. Those labelled 0 are never held out.
draw_labels <- function(rule, n) {
  k <- if (rule$scheme == "boot") compute_boot_fold_count(n, rule$k) else rule$k
  if (rule$scheme == "monte_carlo") {
    size <- floor(if (rule$train >= 1) rule$train else rule$train * n)
    positions <- ((2 * seq_len(size) - 1) * n) %/% (2 * size) + 1
    train <- if (is.null(rule$strata)) sample.int(n, size) else shuffle_within_strata(rule$strata)[positions]
    return(replace(rep(1L, n), train, 0L))
  }
  recycled <- rep_len(seq_len(k), n)
  if (!is.null(rule$strata)) return(assign_labels(shuffle_within_strata(rule$strata), recycled))
  switch(rule$scheme,
    v_fold = sample(recycled),
    boot = sample(rep(seq_len(k), ceiling(n / k)), n),
    daag = sample.int(n) %% k + 1L,
    daag_binary = sample.int(k, n, replace = TRUE),
    cv = assign_labels(if (k == n) seq_len(n) else sample.int(n), sort(recycled)),
    pls = assign_labels(sample.int(n), recycled)
  )
}

# The `labels` of each repeat, and for each split its `test` and `train` rows and its repeat, `of`.
# Splits that the user gave, or that need no draw, are returned unchanged.
draw_splits <- function(plan, n) {
  if (is.null(plan$rule)) return(plan)
  units <- if (is.null(plan$groups)) seq_len(n) else plan$groups
  labels <- lapply(seq_len(plan$rule$repeats), function(repeat_number) {
    if (repeat_number > 1L && plan$rule$scheme == "cv") set.seed(sample(1e6, 1))
    draw_labels(plan$rule, max(units))[units]
  })
  test <- lapply(labels, function(label) unname(split(which(label > 0), label[label > 0])))
  list(labels = as_numbers(unlist(labels)), test = do.call(c, test), of = rep(seq_along(test), lengths(test)))
}

get_train_indices <- function(splits, j) if (is.null(splits$train)) -splits$test[[j]] else splits$train[[j]]
