\name{cv.glm}
\alias{cv.glm}
\title{Cross-Validation for Generalized Linear Models}
\description{
  Stands in for \code{boot::cv.glm}. It draws the same folds from R's random stream, leaves the stream in the
  same state and returns the same list.
}
\usage{
cv.glm(data, glmfit, cost = function(y, yhat) mean((y - yhat)^2), K = n)
}
\arguments{
  \item{data}{The data frame to validate the model on.}
  \item{glmfit}{The result of \code{glm}, \code{MASS::glm.nb} or \code{lm}.}
  \item{cost}{A function of the responses and their predictions, two vectors without names, that returns one
    number, or the same number of them for every fold.}
  \item{K}{The number of folds. The default, the number of rows, leaves one row out at a time. As in
    \pkg{boot}, it moves to the nearest number that gives folds of almost equal size, with a warning.}
}
\details{
  The work is done by the Python package cvbridge. It runs in the Python that \command{cvbridge install-r-package}
  recorded, or in \env{RETICULATE_PYTHON} if that is set.

  A model that cannot be carried over exactly, such as one with a link of its own, gives an
  error of class \code{cvbridge_error}, and the random stream stays as it was. Rows with a missing value are
  dropped, with a warning of class \code{cvbridge_warning}.
}
\value{
  A list of
  \item{call}{The call.}
  \item{K}{The number of folds used.}
  \item{delta}{The cross-validated cost, raw and adjusted for the smaller training sets. With several costs,
    all raw ones come first.}
  \item{seed}{\code{.Random.seed} at the start of the call.}
}
\examples{
\donttest{
set.seed(1)
cv.glm(cars, glm(dist ~ poly(speed, 2), data = cars), K = 10)$delta
}
}
