"""The families of generalised linear model, named as in R."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from cvbridge.core.arguments import validate_choice, validate_number
from cvbridge.core.arrays import Floats
from cvbridge.core.errors import InputError
from cvbridge.data.labels import format_r_number
from cvbridge.formula.parser import parse_expression
from cvbridge.formula.syntax import Call, Chain, Constant, Node, Symbol, deparse
from cvbridge.models.links import LINKS, Link, make_power_link
from cvbridge.models.variances import VARIANCES, Variance, make_negative_binomial_variance

NEGATIVE_BINOMIAL = "negative.binomial"
_DEFAULTS = {
    "gaussian": ("identity", "constant"),
    "binomial": ("logit", "mu(1-mu)"),
    "poisson": ("log", "mu"),
    "Gamma": ("inverse", "mu^2"),
    "inverse.gaussian": ("1/mu^2", "mu^3"),
    "quasi": ("identity", "constant"),
    "quasibinomial": ("logit", "mu(1-mu)"),
    "quasipoisson": ("log", "mu"),
    NEGATIVE_BINOMIAL: ("log", ""),
}
_NAMES_BY_LOWERCASE = {name.lower(): name for name in _DEFAULTS}


@dataclass(frozen=True)
class Family:
    name: str
    link: str
    """A name in LINKS, or "power"."""
    variance: str
    theta: float | None = None
    power: float | None = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Family, (self.name, self.link, self.variance, self.theta, self.power)

    def __str__(self) -> str:
        """The R call that makes this family."""
        link = f'link = "{self.link}"' if self.power is None else f"link = power({self.power!r})"
        if self.theta is not None:
            return f"{self.name}({format_r_number(self.theta, 17)}, {link})"
        return (
            f'quasi({link}, variance = "{self.variance}")' if self.name == "quasi" else f"{self.name}({link})"
        )

    def get_parameters(self) -> dict[str, Any]:
        """Return the keyword arguments of `glm` that give this family."""
        link = self.link if self.power is None else f"power({self.power!r})"
        parameters: dict[str, Any] = {"family": self.name, "link": link}
        if self.name == "quasi":
            parameters["variance"] = self.variance
        if self.theta is not None:
            parameters["theta"] = self.theta
        return parameters

    @cached_property
    def link_function(self) -> Link:
        return LINKS[self.link] if self.power is None else make_power_link(self.power)

    @cached_property
    def variance_function(self) -> Variance:
        return VARIANCES[self.variance] if self.theta is None else make_negative_binomial_variance(self.theta)

    @property
    def is_least_squares(self) -> bool:
        return self.link == "identity" and self.variance == "constant"

    @property
    def is_canonical(self) -> bool:
        """Whether this is a logistic or a log-linear count model, whose scoring step is Newton's."""
        return (self.link, self.variance) in (("logit", "mu(1-mu)"), ("log", "mu"))

    @property
    def is_binomial(self) -> bool:
        return self.name in ("binomial", "quasibinomial")

    def compute_start_means(self, y: Floats, trials: Floats | None) -> Floats:
        """Compute R's `mustart`, the means from which IRLS starts."""
        if self.is_binomial:
            return (y + 0.5) / 2 if trials is None else (trials * y + 0.5) / (trials + 1)
        if self.name in ("poisson", "quasipoisson"):
            return y + 0.1
        if self.variance == "mu(1-mu)":
            return np.clip(y, 0.001, 0.999)
        if self.variance == "constant":
            return y
        return np.where(y == 0, 0.1 if self.theta is None else 1 / 6, y)

    def allows(self, eta: Floats, mu: Floats) -> Any:
        """Whether all values along the last axis are valid. R lets an inverse Gaussian mean be negative."""
        valid = np.True_ if self.link_function.allows is None else self.link_function.allows(eta).all(axis=-1)
        is_mean_clipped = (
            self.link == "log" if self.variance != "mu(1-mu)" else self.link in ("logit", "probit", "cloglog")
        )
        if self.variance_function.allows is None or is_mean_clipped or self.name == "inverse.gaussian":
            return valid
        return valid & self.variance_function.allows(mu).all(axis=-1)


GAUSSIAN = Family("gaussian", "identity", "constant")


def as_family(
    family: Any, link: str | None = None, variance: str | None = None, theta: float | None = None
) -> Family:
    """Parse a family's name or R call, such as `binomial(link = "probit")`."""
    if isinstance(family, Family):
        family = str(family)
    if family == "gaussian" and link is None and variance is None and theta is None:
        return GAUSSIAN
    if not isinstance(family, str):
        raise InputError(f'family must be a name such as "binomial", not a {type(family).__name__}.')
    node = parse_expression(family)
    name = node.name if isinstance(node, Call | Symbol) else family
    name = validate_choice(_NAMES_BY_LOWERCASE.get(name.lower().replace("_", "."), name), "family", _DEFAULTS)
    arguments: dict[str, Any] = {"link": link, "variance": variance, "theta": theta}
    parameter_names = {"quasi": ["link", "variance"], NEGATIVE_BINOMIAL: ["theta", "link"]}.get(
        name, ["link"]
    )
    if isinstance(node, Call):
        positional_names = iter([option for option in parameter_names if option not in node.keywords])
        for keyword, argument in zip(node.keywords, node.arguments, strict=True):
            option = keyword or next(positional_names, "")
            if option not in parameter_names or arguments[option] is not None:
                raise InputError(
                    f"The {name} family takes {' and '.join(parameter_names)}, once each. Check {family!r}."
                )
            arguments[option] = (
                argument.value if isinstance(argument, Constant) else deparse(argument).replace(" ", "")
            )
    if unexpected := [
        option for option, value in arguments.items() if value is not None and option not in parameter_names
    ]:
        raise InputError(f"The {name} family takes no {unexpected[0]}. Remove it.")
    link, variance = arguments["link"] or _DEFAULTS[name][0], arguments["variance"] or _DEFAULTS[name][1]
    link, power = _parse_link(link)
    if name != NEGATIVE_BINOMIAL:
        return Family(name, link, validate_choice(variance, "variance", VARIANCES), None, power)
    if arguments["theta"] is None or validate_number(arguments["theta"], "theta") <= 0:
        raise InputError(
            f"A negative binomial family needs a positive theta, not theta={arguments['theta']!r}. "
            "To estimate it, use glm_nb."
        )
    return Family(name, link, variance, float(arguments["theta"]), power)


def _parse_link(name: Any) -> tuple[str, float | None]:
    if not (isinstance(name, str) and name.startswith("power(")):
        return validate_choice(name, "link", LINKS), None
    node = parse_expression(name)
    exponent = _parse_exponent(
        node.arguments[0] if isinstance(node, Call) and len(node.arguments) == 1 else None
    )
    if exponent == 0:
        return "log", None
    if exponent == 1:
        return "identity", None
    return "power", exponent


def _parse_exponent(node: Node | None) -> float:
    if (
        isinstance(node, Chain)
        and node.operators == ("/",)
        and (denominator := _parse_exponent(node.operands[1]))
    ):
        return _parse_exponent(node.operands[0]) / denominator
    if not isinstance(node, Constant):
        raise InputError('A power link takes one number that is not negative, as in "power(1/3)".')
    return validate_number(node.value, "The power")
