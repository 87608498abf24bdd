# The R side of predict_function.py.

ADAPTERS <- list(predict.mvr = list(
  prepare = function(frame) filter_given_names(frame, c("newdata", "comps", "na.action")),
  capture = function(frame, value, given_names, caller) {
    fit <- frame$object
    if (length(setdiff(given_names, "newdata")) || !identical(frame$type, "response") || dim(value)[[2L]] > 1L) {
      stop("cvbridge replays predict of a plsr or pcr fit only for one response, and without comps, type or na.action.")
    }
    new <- if ("newdata" %in% given_names) frame$newdata
    counts <- frame$ncomp
    arguments <- list(object = capture_fit(fit), ncomp = counts[[length(counts)]])
    if (is.matrix(new)) {
      # R takes a matrix as rows of the design, so the model is restated on its own design.
      training <- data.frame(y = as.vector(stats::model.response(stats::model.frame(fit))), x = I(unclass(stats::model.matrix(fit))))
      arguments$design <- capture_frame(training)
      arguments$newdata <- capture_frame(data.frame(x = I(`colnames<-`(new, colnames(training$x)))))
    } else if (!is.null(new)) {
      new <- as.data.frame(new, optional = TRUE)
      arguments$newdata <- capture_frame(new[names(new) %in% all.vars(stats::delete.response(fit$terms))])
    }
    list(arguments = arguments, answer = list(predictions = as_numbers(value[, 1L, length(counts)]), scale = abs(fit$Ymeans[[1L]])),
         unchecked = if (length(counts) > 1L) "the predictions for all but the last of ncomp.")
  }
))
