library(leaps)
full <- regsubsets(mpg ~ ., mtcars, nvmax = 10)
forced <- regsubsets(mpg ~ wt + hp + factor(cyl) + qsec, data = mtcars, weights = mtcars$carb, force.in = "qsec", method = "back")
from_matrix <- regsubsets(unname(as.matrix(mtcars[2:6])), mtcars$mpg, nvmax = 3, method = "forward")
