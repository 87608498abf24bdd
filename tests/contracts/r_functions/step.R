backward <- step(lm(mpg ~ ., mtcars), trace = 0)
degree <- 2
forward <- step(lm(mpg ~ 1, mtcars), ~ wt * hp + poly(qsec, degree), direction = "forward", k = log(32), trace = 0)
bounded <- step(glm(vs ~ wt + drat, binomial, mtcars), list(lower = ~drat, upper = ~ . + disp), trace = 0)
