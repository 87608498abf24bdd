library(boot)

set.seed(1)
coefficients <- boot(mtcars, function(data, index) coef(lm(mpg ~ wt, data = data, subset = index)), R = 60)
boot.ci(coefficients, conf = 0.8, index = 2)

estimate_mean <- function(x, i, trim) c(mean(x[i], trim), var(x[i]) / length(i))
means <- boot(mtcars$qsec, estimate_mean, R = 50, strata = mtcars$am, trim = 0.1)
boot.ci(means, conf = 0.5, trim = 0.1)
