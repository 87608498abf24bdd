CVbinary <- function(obj, rand = NULL, nfolds = 10, print.details = TRUE) {
  call <- match.call()
  if (!inherits(obj, "glm")) signal_error("obj must be the result of glm.", call)
  rand <- as.vector(rand)
  answer <- call_python("DAAG::CVbinary", list(obj = runtime$capture_model(obj), rand = rand, nfolds = as.vector(nfolds)), call)
  if (print.details) {
    cat("\nFold: ", unique(if (is.null(rand)) answer$folds else rand))
    cat("\nInternal estimate of accuracy =", round(answer$acc_internal, 3L))
    cat("\nCross-validation estimate of accuracy =", round(answer$acc_cv, 3L))
    cat("\n")
  }
  internal <- stats::setNames(answer$internal, names(obj$fitted.values))
  invisible(list(cvhat = answer$cvhat, internal = internal, training = internal, acc.cv = answer$acc_cv,
                 acc.internal = answer$acc_internal, acc.training = answer$acc_internal))
}

cv.binary <- CVbinary
