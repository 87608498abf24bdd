library(glmnet)
set.seed(1)
x <- model.matrix(mpg ~ ., mtcars)[, -1]
train <- sample(32, 26)
tuned <- cv.glmnet(x[train, ], mtcars$mpg[train], alpha = 0.5, nfolds = 5, nlam = 20, exclude = 2, keep = TRUE)
errors <- predict(tuned, x[-train, ], s = "lambda.min") - mtcars$mpg[-train]
coefficients <- coef(tuned)

ridge <- glmnet(Matrix::Matrix(x, sparse = TRUE), mtcars$mpg, alpha = 0, lambda = c(1, 10), thresh = 1e-10)
predictions <- predict(ridge, s = c(2, 4), newx = x[1:3, ])
coefficients <- coef(ridge, s = 3)
logistic <- glmnet(x[, 1:4], c("automatic", "manual")[mtcars$am + 1], "binomial", nlambda = 8, alpha = 0.2)
labels <- predict(logistic, x[1:5, 1:4], s = 0.1, type = "class")
counts <- glmnet(x[, 1:4], mtcars$carb, family = "poisson", offset = log(mtcars$gear), nlambda = 8)
rates <- predict(counts, x[1:5, 1:4], type = "response", newoffset = rep(0, 5))
species <- glmnet(as.matrix(iris[1:2]), iris$Species, family = "multinomial", nlambda = 5, lambda.min.ratio = 0.1)
probabilities <- predict(species, as.matrix(iris[c(1, 51), 1:2]), s = c(0.1, 0.05), type = "response")
