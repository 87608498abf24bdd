# The other files here are what `cvbridge audit --emit` of version 0.1.0 wrote for this script. Do not regenerate them.
library(boot)
set.seed(17)
for (i in 1:2) cv.glm(mtcars, glm(mpg ~ poly(hp, i) + factor(cyl), data = mtcars), K = 4)
logistic <- glm(vs ~ mpg, binomial, mtcars)
cv.glm(mtcars, logistic, function(r, pi) mean(abs(r - pi) > 0.5), K = 4)
cv.glm(mtcars, logistic, function(y, p) sum(diag(table(y, p > 0.5))) / length(y), K = 2)
DAAG::cv.lm(cars, dist ~ speed, plotit = FALSE, printit = FALSE)
DAAG::CVbinary(logistic, nfolds = 3, print.details = FALSE)
