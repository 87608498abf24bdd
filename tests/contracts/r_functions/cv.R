suppressMessages(library(cv))
line <- lm(mpg ~ poly(hp, 2), mtcars)
set.seed(1)
results <- suppressMessages(list(
  cv(line, k = 5, confint = TRUE),
  cv(line, k = "loo"),
  cv(line, k = "loo", method = "naive"),
  cv(line, mtcars, rmse, k = 4, reps = 2, seed = 3),
  cv(line, criterion = medAbsErr, k = 4),
  cv(glm(vs ~ mpg, binomial, mtcars), criterion = BayesRule, k = 4, seed = 2)
))
