# Where cvbridge deliberately differs from boot, or handles an unusual call. The comments are as in pitfalls.R.
library(boot)
d <- read.csv(commandArgs(trailingOnly = TRUE))
a <- cv.glm(d, glm(y ~ I(x - mean(x)), data = d)) # r_wrong; recomputes 'I(x - mean(x))'; 0.5855753576
a <- cv.glm(d, glm(b ~ x, binomial, d, weights = 1 * (x < 12))) # r_wrong; zero-weight rows
a <- cv.glm(d, glm(y ~ x, data = d, subset = -1)) # r_wrong; whatever the fit's subset
try(cv.glm(d[12:1, ], glm(y ~ x, data = d, subset = -1)), silent = TRUE) # unchecked; by position
set.seed(1)
two_costs <- function(y, p) c(mean((y - p)^2), mean(abs(y - p) > 0.5))
a <- cv.glm(MASS::birthwt, glm(low ~ age + lwt, binomial, MASS::birthwt), two_costs, 3) # agree; ; 0.2224449984
a <- cv.glm(MASS::birthwt, glm(low ~ smoke, binomial("log"), MASS::birthwt, start = c(-1, 0)), K = 3) # agree
a <- predict(lm(y ~ I(x - mean(x)), d), d[1:2, ]) # r_wrong; recomputes
a <- suppressWarnings(predict(lm(d$y ~ d$x), data.frame(x = 1:12 / 2))) # r_wrong; not from newdata
