# cv.glm in the styles that people write. A comment "calls: n" marks each line that makes n calls.
library(boot)
library(splines)
cars <- transform(mtcars, cyl = factor(cyl, c(8, 4, 6)), heavy = wt > 3, gear = ordered(gear))

set.seed(17)
errors <- rep(0, 3)
for (i in 1:3) {
  fit <- glm(mpg ~ poly(hp, i), data = cars)
  errors[i] <- cv.glm(cars, fit, K = 8)$delta[1] # calls: 3
}
errors

score <- function(formula, rows) {
  model <- glm(formula, data = rows)
  boot::cv.glm(rows, model, K = 4)$delta # calls: 2
}
score(mpg ~ ., cars[c("mpg", "wt", "cyl", "heavy")])
score(log(mpg) ~ gear + ns(hp, df = 3), cars)

sapply(3:4, function(k) cv.glm(cars, glm(mpg ~ bs(wt, df = k), data = cars), K = 5)$delta) # calls: 2

logit <- glm(vs ~ mpg, binomial, cars)
cost <- function(r, pi = 0) mean(abs(r - pi) > 0.5)
cv.glm(cars, logit, cost, 4)$delta # calls: 1
cv.glm(cars, logit, cost, 4)$delta # calls: 1
for (cut in c(0.3, 0.6)) {
  print(cv.glm(cars, logit, function(y, p) { return(mean((p > cut) != y)) }, K = 4)$delta) # calls: 2
}
wrong <- function(y, p) {
  guess <- ifelse(p > 0.5, 1, 0)
  misses = sum(guess != y)
  misses / length(y)
}
cv.glm(cars, logit, wrong, 2)$delta # calls: 1
asked <- 0
penalty <- function(observed, predicted) {
  asked <<- asked + 1
  missed <- observed == 1 & predicted < 0.4
  5 * mean(missed) + mean(predicted[observed == 0]^2, na.rm = TRUE)
}
cv.glm(cars, logit, penalty, K = 2)$delta # calls: 1
asked

validate <- cv.glm
validate(cars[sample(32), ] -> shuffled, glm(carb ~ hp, poisson, shuffled, offset = log(wt)), K = 4)$delta # calls: 1
do.call(cv.glm, list(cars, glm(mpg ~ wt, Gamma("log"), cars, weights = carb), K = 4))$delta # calls: 1
cars |> cv.glm(glm(mpg ~ cyl, data = cars, contrasts = list(cyl = "contr.sum")), K = 4) |> getElement("delta") # calls: 1

x <- rnorm(30)
y <- x - 2 * x^2 + rnorm(30)
cv.glm(data.frame(x, y), glm(y ~ x + I(x^2)))$delta # calls: 1
plot(x, y)

knots <- c(2.5, 3.5)
cars$size <- cbind(a = cars$disp, b = cars$drat)
cv.glm(cars, glm(mpg ~ ns(wt, knots = knots) + size, data = cars), K = 4)$delta # calls: 1
square <- function(v) v^2
cv.glm(cars, glm(mpg ~ square(wt), data = cars), K = 4)$delta # calls: 1

odd <- setNames(cars[c("mpg", "wt")], c("a \"\"\"b' \\{c}", "x\"); raise SystemExit(\""))
odd$kind <- rep(c("caf\u00e9", "NA", "'\"\n#"), length.out = 32)
names(odd)[[1]] -> response
cv.glm(odd, glm(as.formula(call("~", as.name(response), quote(.))), data = odd), K = 4)$delta # calls: 1

suppressWarnings(set.seed(3, sample.kind = "Rounding"))
cv.glm(MASS::quine, MASS::glm.nb(Days ~ Sex + Age, data = MASS::quine), K = 3)$delta # calls: 1
cat(commandArgs(trailingOnly = TRUE), interactive(), runif(1), "\n")
