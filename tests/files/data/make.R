# Writes R files for the tests in the parent directory. Run it from this directory.
kinds <- data.frame(
  real = c(0.1, NA, -Inf), whole = 1:3, holey = c(7L, NA, 9L), flag = c(TRUE, NA, FALSE),
  text = c("NA", NA, "caf\u00e9"), g = factor(c("z", NA, "a"), c("z", "unused", "a")),
  size = ordered(c("low", "high", "low"), c("low", "high")), day = as.Date("1970-01-11") + 0:2
)
saveRDS(kinds, "kinds.rds")

odd <- data.frame(x = 1:2, x = 3:4, check.names = FALSE, row.names = c("p", "q"))
odd$scaled <- scale(c(1, 3), scale = FALSE)
odd$m <- matrix(c(1, 2, 3, 4), 2)
odd$nested <- data.frame(a = 5:6)
odd$bag <- list(1:2, "a")
odd$sorted <- sort(factor(c("b", "a")))
odd$with_na <- addNA(factor(c("a", NA)))
odd$big <- structure(c(5e-324, -0), class = "integer64")
class(odd) <- c("tbl_df", "tbl", "data.frame")
saveRDS(odd, "odd.rds", compress = "xz")

train <- data.frame(x = c(1.5, 2.5, 4), y = c(2, 1, 5))
test <- train[c(3, 1), ]
fit <- lm(y ~ x, train)
f <- function(x) x
save(fit, f, train, file = "one.RData")
save(train, test, file = "two.rda", version = 2)
saveRDS(list(train = train, test = test), "list.rds")
saveRDS(1:3, "vector.rds")

# One table in each format that R writes, for test_formats.py.
plots <- data.frame(
  site = c("north a", "caf\u00e9", "north a", NA, "caf\u00e9", "north a", "caf\u00e9", "north a", "caf\u00e9", "north a"),
  sown = as.Date("2024-03-01") + c(0, 9, 14, 20, 42, 37, 56, 63, 73, 83),
  irrigated = c(TRUE, FALSE, TRUE, FALSE, TRUE, FALSE, TRUE, TRUE, FALSE, FALSE),
  rain = c(12, 15.5, 10.1, 18.2, 14, 13.3, 19.4, 9.7, 16.1, 11.2),
  yield = c(4.1, 5.3, 3.8, 6, 5.1, 4.4, 6.6, 3.5, 4.9, 4.2)
)
saveRDS(plots, "plots.rds")
write.csv(plots, "plots.csv")
write.csv2(plots, "plots-csv2.csv")
write.table(plots, "plots.txt")
write.table(plots, "plots.tsv", sep = "\t", quote = FALSE)
haven::write_dta(transform(plots, site = factor(site)), "plots.dta")
haven::write_sav(transform(plots, site = factor(site)), "plots.sav")
haven::write_sas(plots, "plots.sas7bdat")
complete <- na.omit(plots)
delta <- boot::cv.glm(complete, glm(yield ~ ., data = complete))$delta[1]
writeLines(sprintf("%.17g", delta), "plots-delta.txt")

# as.character is lazy, so the file stores the numbers and scipen.
deferred <- data.frame(integer = as.character(c(100000L, NA, -3L, 1L)), double = as.character(c(1e5, NA, Inf, NaN)))
options(scipen = 10)
deferred$fixed <- as.character(c(1e5, 1e-5, 1e20, 1 / 3))
saveRDS(deferred, "deferred.rds")
bytes <- as.raw(1:3)
save(bytes, plots, file = "raw.RData")
