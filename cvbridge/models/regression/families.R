# A family, between R's object and the parameters family, link, variance and theta.

FAMILIES <- c(
  "gaussian", "binomial", "poisson", "Gamma", "inverse.gaussian", "quasibinomial", "quasipoisson", "quasi"
)

build_family <- function(parameters) {
  exponent <- sub("^power\\((.*)\\)$", "\\1", parameters$link)
  link <- if (exponent == parameters$link) stats::make.link(parameters$link) else stats::power(as.double(exponent))
  switch(parameters$family,
    negative.binomial = MASS::negative.binomial(parameters$theta, link),
    quasi = do.call(stats::quasi, list(quote(link), parameters$variance)),
    getExportedValue("stats", parameters$family)(link)
  )
}

describe_family <- function(family) {
  name <- family$family
  theta <- if (startsWith(name, "Negative Binomial(")) environment(family$variance)$.Theta
  standard <- if (!is.null(theta)) {
    MASS::negative.binomial(theta)
  } else if (name == "quasi") {
    tryCatch(do.call(stats::quasi, list(variance = family$varfun)), error = function(e) NULL)
  } else if (name %in% FAMILIES) {
    getExportedValue("stats", name)()
  }
  # Compare the functions too: a family object can be modified without changing its name.
  has_same_body <- function(known, part) !is.null(known) && identical(body(known[[part]]), body(family[[part]]))
  if (!has_same_body(standard, "variance") || !has_same_body(standard, "dev.resids")) {
    refuse("The family '", name, "' is not as R's stats package or MASS defines it. Use one of theirs.")
  }
  power <- if (startsWith(family$link, "mu^")) environment(family$linkinv)$lambda
  link <- tryCatch(if (is.null(power)) stats::make.link(family$link) else stats::power(power),
                   error = function(e) NULL)
  if (!has_same_body(link, "linkinv") || !has_same_body(link, "mu.eta")) {
    refuse("The link '", family$link, "' is not one that make.link() or power() gives. Use one of those.")
  }
  list(family = if (is.null(theta)) name else "negative.binomial",
       link = if (is.null(power)) family$link else sprintf("power(%.17g)", power),
       variance = family$varfun, theta = theta)
}
