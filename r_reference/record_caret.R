# Record caret's answers for the tests that run without R, at 17 digits:
#
#     Rscript r_reference/record_caret.R
#
# Under source() this only defines the functions. Row indices are recorded from 1, as R gives them.

load_caret_data <- function() {
  cars <- datasets::mtcars
  cars$gears <- factor(cars$gear, c(6, 5, 3, 4))
  list(mtcars = cars, Boston = MASS::Boston, Pima.tr = MASS::Pima.tr, iris = datasets::iris)
}

record_splitter <- function(splitter, data, column, ...) {
  y <- load_caret_data()[[data]][[column]]
  set.seed(1, sample.kind = "Rejection")
  indices <- getExportedValue("caret", splitter)(y, ...)
  if (splitter == "createTimeSlices") indices <- indices$train
  list(
    splitter = splitter, data = data, column = column, arguments = list(...),
    indices = lapply(indices, as.list), next_uniform = runif(1)
  )
}

record_train <- function(data, formula, method, control, ...) {
  arguments <- list(...)
  r_control <- control
  if (!is.null(control$summaryFunction)) r_control$summaryFunction <- getExportedValue("caret", control$summaryFunction)
  r_arguments <- arguments
  if (!is.null(arguments$tuneGrid)) r_arguments$tuneGrid <- as.data.frame(arguments$tuneGrid)
  if (endsWith(method, "StepAIC")) r_arguments$trace <- 0
  frame <- load_caret_data()[[data]]
  set.seed(1, sample.kind = "Rejection")
  model <- suppressWarnings(do.call(caret::train, c(
    list(as.formula(formula), frame, method = method, trControl = do.call(caret::trainControl, r_control)),
    r_arguments
  )))
  as_columns <- function(table) lapply(table, function(column) as.list(as.vector(column)))
  list(
    data = data, formula = formula, method = method, control = control, arguments = arguments,
    next_uniform = runif(1),
    results = as_columns(model$results),
    best_tune = as_columns(model$bestTune),
    resample = as_columns(model$resample),
    pred = as_columns(model$pred),
    predictions = as.vector(predict(model, frame[c(3, 1, 20), ]))
  )
}

record_caret <- function() {
  suppressMessages(library(caret))
  cv <- function(number, ...) list(method = "cv", number = number, ...)
  two_class <- function(...) list(..., classProbs = TRUE, summaryFunction = "twoClassSummary")
  standardize <- c("center", "scale")
  cars <- "mpg ~ disp + hp + drat + wt + qsec"
  splitters <- list(
    folds_numeric = record_splitter("createFolds", "mtcars", "mpg", k = 5),
    folds_tied = record_splitter("createFolds", "mtcars", "carb", k = 4),
    folds_unused_level = record_splitter("createFolds", "mtcars", "gears", k = 10),
    folds_k_near_n = record_splitter("createFolds", "mtcars", "gears", k = 31),
    folds_k_above_n = record_splitter("createFolds", "mtcars", "mpg", k = 40),
    multi_folds = record_splitter("createMultiFolds", "mtcars", "hp", k = 3, times = 2),
    partition_numeric = record_splitter("createDataPartition", "mtcars", "mpg", times = 2, p = 0.7),
    partition_unused_level = record_splitter("createDataPartition", "mtcars", "gears", p = 0.6),
    resample = record_splitter("createResample", "mtcars", "mpg", times = 2),
    time_slices = record_splitter("createTimeSlices", "mtcars", "mpg", initialWindow = 8, horizon = 3, skip = 6),
    growing_slices = record_splitter("createTimeSlices", "mtcars", "mpg", initialWindow = 29, fixedWindow = FALSE),
    group_folds = record_splitter("groupKFold", "mtcars", "carb", k = 4)
  )
  models <- list(
    lm_cv = record_train("mtcars", "mpg ~ wt + hp", "lm", cv(10, savePredictions = "all")),
    lm_boston = record_train("Boston", "medv ~ .", "lm", cv(10)),
    lm_boot = record_train("Boston", "log(medv) ~ splines::ns(lstat, 3) + factor(rad)", "lm", list(number = 5)),
    lm_loocv = record_train("mtcars", "mpg ~ wt + factor(carb)", "lm", list(method = "LOOCV")),
    lm_no_intercept = record_train("mtcars", cars, "lm", cv(3),
      tuneGrid = list(intercept = c(TRUE, FALSE)), preProcess = standardize
    ),
    glm_accuracy = record_train("Pima.tr", "type ~ .", "glm", cv(10)),
    glm_roc = record_train("Pima.tr", "type ~ .", "glm", two_class(method = "cv"), metric = "ROC"),
    glm_boot = record_train("Pima.tr", "type ~ glu + bmi", "glm",
      list(number = 4, classProbs = TRUE, summaryFunction = "mnLogLoss"),
      metric = "logLoss"
    ),
    glm_poisson = record_train("mtcars", "carb ~ hp + wt", "glm", list(method = "LGOCV", number = 4), family = "poisson"),
    glmnet = record_train("Boston", "medv ~ .", "glmnet", cv(3, selectionFunction = "oneSE")),
    glmnet_roc = record_train("Pima.tr", "type ~ .", "glmnet", two_class(number = 3), metric = "ROC", tuneLength = 2),
    glmnet_tie = record_train("mtcars", cars, "glmnet", cv(3), tuneGrid = list(alpha = c(1, 0.5, 0.5), lambda = c(99, 50, 99))),
    pls = record_train("mtcars", cars, "pls", list(method = "repeatedcv", number = 3, repeats = 2), preProcess = standardize),
    pls_classes = record_train("Pima.tr", "type ~ .", "pls", two_class(method = "cv", number = 3), metric = "ROC"),
    pcr = record_train("mtcars", cars, "pcr", cv(4, selectionFunction = "tolerance"), tuneLength = 9),
    forward = record_train("Boston", "medv ~ .", "leapForward", cv(3, returnResamp = "all")),
    backward = record_train("mtcars", cars, "leapBackward", list(number = 3), tuneGrid = list(nvmax = 1:5)),
    lm_step = record_train("mtcars", cars, "lmStepAIC", list(method = "timeslice", initialWindow = 24, horizon = 4)),
    glm_step = record_train("Pima.tr", "type ~ .", "glmStepAIC", cv(3)),
    knn = record_train("mtcars", "mpg ~ gears + wt", "knn", cv(4, savePredictions = "final")),
    knn_tied = record_train("iris", "Sepal.Length ~ Petal.Width + Sepal.Width", "knn", list(number = 3), preProcess = standardize)
  )
  list(splitters = splitters, models = models)
}

if (sys.nframe() == 0) {
  directory <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
  source(file.path(directory, "record.R"))
  packages <- c("caret", "glmnet", "pls", "leaps", "MASS")
  versions <- c(list(R = format(getRversion())), sapply(packages, function(name) format(packageVersion(name)), simplify = FALSE))
  record <- c(list(versions = versions), record_caret())
  writeLines(to_json(record, depth = 2), file.path(directory, "..", "tests", "compat", "caret", "recorded.json"))
}
