# DAAG's functions, right and wrong. Each comment gives the status, words of the explanation and any figure.
suppressMessages(library(DAAG))
d <- read.csv(commandArgs(trailingOnly = TRUE))
a <- cv.lm(d, y ~ x) # agree; ; 0.8417797257
a <- CVlm(data = d, form.lm = lm(y ~ x + z, d), m = 3, plotit = "Residual") # agree; ; 0.1905516465
a <- DAAG::cv.lm(m = 4, dots = TRUE, printit = FALSE) # agree
set.seed(5)
a <- CVlm(d, formula(log(y) ~ x), m = 4, seed = NULL, plotit = FALSE) # agree
logit <- glm(b ~ x, binomial, d)
a <- CVbinary(logit, nfolds = 6) # agree
a <- CVbinary(logit, rand = rep(1:3, 4)) # agree; ; 0.5
d$f <- factor(d$b, labels = c("no", "yes"))
a <- cv.binary(glm(f ~ x, binomial, d), rand = rep(1:3, 4)) # agree; ; 0.5
a <- cv.lm(d[c("x", "z", "y")], y ~ .) # r_wrong; enter the formula's dot; 0.1905516465
try(cv.lm(d, y ~ poly(x, 2)), silent = TRUE) # r_wrong; several columns; 0.6250756621
try(cv.lm(within(d, x[3] <- NA), y ~ x), silent = TRUE) # r_wrong; 1 incomplete row; 0.5980540338
a <- cv.lm(d, lm(y ~ x, d, weights = w)) # r_wrong; without the weights
try(cv.lm(d, logit), silent = TRUE) # r_wrong; cv_glm
a <- CVbinary(glm(b ~ x, binomial("probit"), d), rand = rep(1:3, 4)) # r_wrong; logit link, not probit
a <- CVbinary(glm(I(y > 7) ~ z, binomial, d), rand = rep(1:3, 4)) # r_wrong; response; 0.6666666667
runif(1)
