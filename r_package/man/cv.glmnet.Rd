\name{cv.glmnet}
\alias{cv.glmnet}
\title{Cross-Validation for the Lasso, Ridge and Elastic Net}
\description{
  Stands in for \code{glmnet::cv.glmnet}. It draws the same folds from R's random stream, leaves the stream in
  the same state and returns an object for \pkg{glmnet}'s own \code{coef}, \code{predict}, \code{print} and
  \code{plot}.
}
\usage{
cv.glmnet(x, y, weights = NULL, offset = NULL, lambda = NULL,
          type.measure = c("default", "mse", "deviance", "class", "auc", "mae", "C"),
          nfolds = 10, foldid = NULL, alignment = c("lambda", "fraction"),
          grouped = TRUE, keep = FALSE, parallel = FALSE, ...)
}
\arguments{
  \item{x}{A numeric matrix, dense or sparse.}
  \item{y}{The response: numbers, classes, or a matrix of counts with a column for each class.}
  \item{weights, offset}{A value for each row.}
  \item{lambda}{The penalties, if not the default path.}
  \item{type.measure}{The loss. \code{"C"} belongs to the Cox model, which is not supported.}
  \item{nfolds, foldid}{The number of folds, or each row's fold.}
  \item{alignment}{Only \code{"lambda"} is supported.}
  \item{grouped}{Whether the standard error is taken over the folds, as opposed to the rows.}
  \item{keep}{Whether to return the held-out linear predictors and the folds.}
  \item{parallel}{Ignored. The folds always run on threads.}
  \item{\dots}{Named arguments of \code{glmnet::glmnet}, such as \code{family} and \code{alpha}.}
}
\details{
  The work is done by the Python package cvbridge. The families are gaussian, binomial, poisson and multinomial.
  Any other family, \code{relax = TRUE} or another unsupported argument gives an error of class
  \code{cvbridge_error}, and the random stream stays as it was. Settings of \code{glmnet.control} are not read.
}
\value{
  An object of class \code{cv.glmnet}.
}
\examples{
\donttest{
if (requireNamespace("glmnet", quietly = TRUE)) {
  set.seed(1)
  coef(cv.glmnet(as.matrix(mtcars[-1]), mtcars$mpg), s = "lambda.min")
}
}
}
