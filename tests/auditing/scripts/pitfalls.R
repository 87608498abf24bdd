# Where cv.glm is wrong. Each comment gives the status, words of the explanation and any right delta.
library(boot)
d <- read.csv(commandArgs(trailingOnly = TRUE))
a <- cv.glm(d, glm(d$y ~ d$x)) # r_wrong; never splits 'd$y', 'd$x'; 0.5855753576
a <- cv.glm(d[12:1, ], glm(y ~ x, data = d)) # r_wrong; other rows; 0.5855753576
gap <- within(d, x[3] <- NA)
a <- cv.glm(gap, glm(y ~ x, data = gap)) # r_wrong; 1 incomplete row; 0.627770269
a <- cv.glm(d, lm(y ~ x, d)) # r_wrong; NaN for a fit of lm; 0.5855753576
fits <- list()
for (i in 1:3) fits[[i]] <- glm(y ~ poly(x, i), data = d)
a <- cv.glm(d, fits[[1]]) # r_wrong; current value of 'i'; 0.5855753576
a <- cv.glm(d, fits[[2]]) # r_wrong; current value of 'i'; 0.5349088253
a <- cv.glm(d, fits[[3]]) # agree; ; 0.6194553688
for (form in c(y ~ x, y ~ z)) fits[[deparse(form)]] <- glm(form, data = d)
a <- cv.glm(d, fits[["y ~ x"]]) # r_wrong; another model; 0.5855753576
a <- cv.glm(d, glm(y ~ ., data = d[c("x", "y")]), K = 12) |> try(silent = TRUE) # r_wrong; another model; 0.5855753576
a <- cv.glm(d, glm(y ~ x, data = d, subset = x > 2)) # r_wrong; whatever the fit's subset
try(cv.glm(d, glm(y ~ x, data = d, weights = d$w)), silent = TRUE) # r_wrong; never splits 'd$w'; 0.6586778597
try(cv.glm(d, glm(y ~ x + g - g, data = d)), silent = TRUE) # r_wrong; removes it; 0.5855753576
try(cv.glm(d, glm(y ~ x + g, data = d)), silent = TRUE) # unchecked; Column 'g' has level 'c' only in fold
try(cv.glm(d, glm(y ~ cumsum(x), data = d)), silent = TRUE) # unchecked; order or the number of rows
try(cv.glm(d, glm(y ~ x, data = d), 10), silent = TRUE) # unchecked; write K =
a <- cv.glm(d, glm(y ~ x, data = d), function(y, p) y - p) # r_wrong; recycles
a <- cv.glm(d, glm(y ~ x, data = d, start = c(0, 1))) # agree; ; 0.5855753576
a <- tryCatch(cv.glm(d, glm(y ~ x, data = d), K = 5), warning = identity) # unchecked; R gave no answer
RNGkind("Wichmann-Hill")
a <- cv.glm(d, glm(y ~ x, data = d), K = 3) # unchecked; default generator
