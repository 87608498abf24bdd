cv.glmnet <- function(x, y, weights = NULL, offset = NULL, lambda = NULL,
                      type.measure = c("default", "mse", "deviance", "class", "auc", "mae", "C"), nfolds = 10,
                      foldid = NULL, alignment = c("lambda", "fraction"), grouped = TRUE, keep = FALSE,
                      parallel = FALSE, ...) {
  call <- match.call()
  # Loading glmnet registers its methods for the result.
  if (!requireNamespace("glmnet", quietly = TRUE)) {
    signal_error('cv.glmnet returns an object of the package glmnet. Run install.packages("glmnet").', call)
  }
  arguments <- list(x = x, y = y, weights = weights, offset = offset, lambda = lambda, type.measure = match.arg(type.measure),
                    nfolds = nfolds, foldid = foldid, alignment = match.arg(alignment), grouped = grouped, keep = keep, ...)
  answer <- call_python("glmnet::cv.glmnet", runtime$pack_glmnet_arguments(arguments), call)

  fit_call <- call[!names(call) %in% c("type.measure", "nfolds", "foldid", "alignment", "grouped", "keep", "parallel")]
  fit_call[[1L]] <- quote(glmnet::glmnet)
  steps <- paste0("s", seq_along(answer$lambda_) - 1L)
  cvm <- answer$cvm
  result <- list(
    lambda = answer$lambda_, cvm = cvm, cvsd = answer$cvsd, cvup = cvm + answer$cvsd, cvlo = cvm - answer$cvsd,
    nzero = stats::setNames(answer$nzero, steps), call = call, name = stats::setNames(answer$name, answer$type_measure),
    glmnet.fit = build_glmnet_fit(answer, x, steps, !is.null(offset), fit_call)
  )
  if (!is.null(answer$preval)) {
    classes <- if (answer$family == "multinomial") list(answer$classnames)
    result$fit.preval <- array(answer$preval, c(nrow(x), lengths(classes), length(steps)),
                               c(list(rownames(x)), classes, list(steps)))
    attr(result$fit.preval, "classnames") <- answer$classnames
    result$foldid <- answer$foldid
  }
  index <- matrix(c(answer$index_min, answer$index_1se) + 1L, 2L, dimnames = list(c("min", "1se"), "Lambda"))
  chosen <- list(lambda.min = result$lambda[[index[[1L]]]], lambda.1se = result$lambda[[index[[2L]]]], index = index)
  structure(c(result, chosen), class = "cv.glmnet")
}

# The object that glmnet::glmnet returns, as its help page describes it.
build_glmnet_fit <- function(answer, x, steps, has_offset, call) {
  is_multinomial <- answer$family == "multinomial"
  class_count <- if (is_multinomial) length(answer$classnames) else 1L
  dims <- c(ncol(x), length(steps))
  names <- if (is.null(colnames(x))) paste0("V", seq_len(ncol(x))) else colnames(x)
  values <- array(answer$beta, c(length(answer$columns), length(steps), class_count))
  betas <- lapply(seq_len(class_count), function(class_index) {
    beta <- matrix(values[, , class_index], ncol = length(steps))
    cells <- which(beta != 0, arr.ind = TRUE)
    Matrix::sparseMatrix(answer$columns[cells[, 1L]], cells[, 2L], x = beta[cells], dims = dims, dimnames = list(names, steps))
  })
  fit <- list(a0 = stats::setNames(answer$a0, steps), beta = betas[[1L]])
  if (is_multinomial) {
    labels <- list(answer$classnames, steps)
    fit <- list(a0 = matrix(answer$a0, class_count, dimnames = labels), beta = stats::setNames(betas, answer$classnames),
                dfmat = matrix(t(colSums(values != 0)), class_count, dimnames = labels))
  }
  fit <- c(fit, list(df = answer$df, dim = dims, lambda = answer$lambda_, dev.ratio = answer$dev_ratio,
                     nulldev = answer$nulldev, npasses = answer$npasses, jerr = 0L, offset = has_offset))
  fit$classnames <- answer$classnames
  fit$grouped <- if (is_multinomial) FALSE
  classes <- c(gaussian = "elnet", binomial = "lognet", poisson = "fishnet", multinomial = "multnet")
  structure(c(fit, list(call = call, nobs = nrow(x))), class = c(classes[[answer$family]], "glmnet"))
}
