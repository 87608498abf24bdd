CVlm <- function(data = DAAG::houseprices, form.lm = formula(sale.price ~ area), m = 3, dots = FALSE,
                 seed = 29, plotit = c("Observed", "Residual"), col.folds = NULL,
                 main = "Small symbols show cross-validation predicted values", legend.pos = "topleft",
                 printit = TRUE, ...) {
  call <- match.call()
  plotit <- if (isTRUE(plotit)) "Observed" else if (isFALSE(plotit)) "" else plotit[1L]
  if (!isTRUE(plotit %in% c("Observed", "Residual", ""))) {
    signal_error('plotit must be "Observed", "Residual", TRUE or FALSE.', call)
  }
  model <- if (is.call(form.lm) && !inherits(form.lm, "formula")) eval(form.lm, parent.frame()) else form.lm
  if (!inherits(model, c("formula", "lm"))) signal_error("form.lm must be a formula, an lm call or an lm fit.", call)
  if (!is.data.frame(data)) signal_error("data must be a data frame.", call)
  m <- as.vector(m)

  seed_on_error <- globalenv()$.Random.seed
  on.exit(restore_stream(seed_on_error))
  if (!is.null(seed)) set.seed(seed)
  answer <- call_python("DAAG::cv.lm", list(form = runtime$capture_model(model, data), m = m), call)
  on.exit()

  terms <- stats::terms(model, data = data)
  response <- if (is.name(terms[[2L]])) as.character(terms[[2L]]) else deparse1(terms[[2L]])
  # One numeric column is shown as it is. Any other model is shown by its fitted values.
  predictor <- attr(terms, "term.labels")
  is_single_column <- length(predictor) == 1L && is.numeric(data[[predictor]]) && NCOL(data[[predictor]]) == 1L
  display <- list(x = if (is_single_column) as.vector(data[[predictor]]) else answer$Predicted, y = answer$y,
                x_name = if (is_single_column) predictor else "Predicted", y_name = response)
  if (printit) print_folds(answer, display, row.names(data))
  if (nzchar(plotit)) plot_folds(answer, display, plotit == "Residual", dots, col.folds, main, legend.pos, ...)

  if (!response %in% names(data)) data[[response]] <- answer$y
  for (name in c("Predicted", "cvpred", "fold")) data[[name]] <- answer[[name]]
  attr(data, "ms") <- answer$ms
  attr(data, "df") <- answer$df
  invisible(data)
}

cv.lm <- CVlm

print_folds <- function(answer, display, labels) {
  for (k in seq_along(answer$ss)) {
    rows <- which(answer$fold == k)
    table <- rbind(display$x[rows], answer$cvpred[rows], display$y[rows], display$y[rows] - answer$cvpred[rows])
    dimnames(table) <- list(c(display$x_name, "cvpred", display$y_name, "CV residual"), labels[rows])
    cat("\nfold", k, "\nObservations in test set:", length(rows), "\n")
    print(table)
    cat("\nSum of squares =", round(answer$ss[[k]], 2L), "   Mean square =",
        round(answer$ss[[k]] / length(rows), 2L), "   n =", length(rows), "\n")
  }
  cat("\nOverall (Sum over all", length(answer$ss), "folds) \n")
  print(c(ms = answer$ms))
}

plot_folds <- function(answer, display, residual, dots, coldefaults, main, legend.pos, ...) {
  folds <- seq_along(answer$ss)
  if (is.null(coldefaults)) coldefaults <- grDevices::hcl.colors(length(folds), "Dark 3")
  coldefaults <- rep_len(coldefaults, length(folds))
  symbols <- rep_len(if (dots) 16L else c(2:6, 0:1, 7:14), length(folds))
  baseline <- if (residual) answer$Predicted else 0
  x <- display$x
  observed <- display$y - baseline
  held_out <- answer$cvpred - baseline
  graphics::plot(
    x, observed, col = coldefaults[answer$fold], pch = symbols[answer$fold], cex = 1.25, main = main,
    ylim = range(observed, held_out, finite = TRUE),
    xlab = if (display$x_name == "Predicted") "Predicted (fit to all data)" else display$x_name,
    ylab = paste(c(display$y_name, if (residual) "(offset from predicted using all data)"), collapse = " ")
  )
  graphics::points(x, held_out, col = coldefaults[answer$fold], pch = symbols[answer$fold], cex = 0.65)
  for (k in folds) {
    rows <- which(answer$fold == k)
    # With one predictor this is the fold's own line. With more it is only the trend of the small symbols.
    trend <- stats::lm.fit(cbind(1, x[rows]), held_out[rows])$fitted.values
    ends <- c(which.min(x[rows]), which.max(x[rows]))
    graphics::lines(x[rows][ends], trend[ends], col = coldefaults[[k]], lty = k)
  }
  defaults <- list(x = legend.pos, legend = paste("Fold", folds), pch = symbols, lty = folds, col = coldefaults, cex = 0.75)
  do.call(graphics::legend, c(list(...), defaults[setdiff(names(defaults), ...names())]))
}
