"""Options that several commands share. A command receives each group as one dataclass."""

import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from functools import wraps
from itertools import chain
from typing import TYPE_CHECKING, Any

import click

import cvbridge
from cvbridge.core.errors import InputError, warn

if TYPE_CHECKING:
    import pandas as pd

    from cvbridge.models.fit import Fit

type Command = Callable[..., Any]
type Decorator = Callable[[Command], Command]

LOSSES = "mse, rmse, mae, r2, deviance, brier, log_loss, misclassification or auc"


def group_options(name: str, options_class: type, *options: Decorator) -> Decorator:
    """Add the options, and pass their values as the fields of one dataclass in the argument `name`."""

    def decorator(command: Command) -> Command:
        @wraps(command)
        def wrapper(**arguments: Any) -> Any:
            field_values = {
                field.name: arguments.pop(field.name)
                for field in fields(options_class)
                if field.name in arguments
            }
            return command(**arguments, **{name: options_class(**field_values)})

        decorated: Command = wrapper
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorator


@dataclass(frozen=True)
class ModelOptions:
    """The options that choose a model type and set its parameters."""

    type_name: str | None = None
    family: str | None = None
    link: str | None = None
    start: tuple[float, ...] | None = None
    weights: str | None = None
    offset: str | None = None
    ncomp: int | None = None
    scale: bool = False

    def fit(self, formula: str, data: pd.DataFrame, *, preferred_type: str | None = None) -> Fit:
        """Fit the type of --model, or the first that the options imply, trying `preferred_type` first."""
        from cvbridge.models.registry import get_model_type, iter_model_types

        options = {
            name: value for name, value in vars(self).items() if value is not None and value is not False
        }
        options.pop("type_name", None)
        named = [get_model_type(name) for name in (self.type_name or preferred_type,) if name]
        for model_type in named if self.type_name else chain(named, iter_model_types()):
            parameters = model_type.match_options(options) if model_type.match_options else None
            if parameters is None and not self.type_name:
                continue
            parameters = options if parameters is None else parameters
            if unknown := [f"--{name}" for name in parameters if name not in model_type.parameter_names]:
                raise InputError(f"The model {model_type.name} takes no {' or '.join(unknown)}. Remove it.")
            fit: Fit = model_type.fit(formula, data, **parameters)
            return fit
        given = " ".join(f"--{name}" for name in options)
        raise InputError(f"The options {given} imply no model. Give --model, or --ncomp for components.")


def _parse_numbers(
    context: click.Context, option: click.Parameter, text: str | None
) -> tuple[float, ...] | None:
    return None if text is None else tuple(click.FLOAT(part, option, context) for part in text.split(","))


FAMILY = (
    click.option(
        "--family",
        metavar="NAME",
        help="R's name or call, such as binomial or 'Gamma(log)'; nb for glm.nb.  [default: gaussian]",
    ),
    click.option("--link", metavar="NAME", help="The link, if not the family's usual one."),
    click.option(
        "--start", callback=_parse_numbers, metavar="A,B,...", help="Starting coefficients for a GLM."
    ),
)
WEIGHTS = (
    click.option("--weights", metavar="COLUMN", help="Prior weights: a column or an R expression."),
    click.option("--offset", metavar="COLUMN", help="An offset: a column or an R expression."),
)
COMPONENTS = (
    click.option("--model", "type_name", metavar="NAME", help="The model's function in Python, such as pcr."),
    click.option("--ncomp", type=int, metavar="N", help="The number of components; of PLS without --model."),
    click.option(
        "--scale", is_flag=True, help="With components, divide each predictor by its standard deviation."
    ),
)


@dataclass(frozen=True)
class FoldOptions:
    folds: str
    strata: str | None
    groups: str | None
    repeats: int = 1

    def build_folds(self, *fits: Fit) -> cvbridge.Folds:
        specs = [fit.design.spec for fit in fits if fit.design.spec.terms.dot]
        used = {spec.terms.labels[k].strip("`") for spec in specs for k in spec.predictors}
        for name in used & {self.folds, self.groups}:
            warn(f"{name!r} is a predictor too. To leave it out of '.', subtract it in the formula.")
        try:
            count = int(self.folds)
        except ValueError:
            pass
        else:
            return cvbridge.Folds.v_fold(count, repeats=self.repeats, strata=self.strata, groups=self.groups)
        if self.strata or self.repeats != 1 or (self.groups and self.folds != "loo"):
            raise InputError(f"--folds {self.folds} fixes the folds. Give a count to have them drawn.")
        if self.folds == "loo":
            return cvbridge.Folds.leave_one_out(groups=self.groups)
        return cvbridge.Folds.from_labels(self.folds)


FOLDS = (
    click.option(
        "-K",
        "--folds",
        default="10",
        show_default=True,
        metavar="FOLDS",
        help="A number of balanced folds, 'loo', or a column of fold labels.",
    ),
    click.option("--strata", metavar="COLUMN", help="Spread this column's levels evenly over the folds."),
    click.option("--groups", metavar="COLUMN", help="Keep the rows that share this column's value together."),
)

jobs_option = click.option(
    "-j",
    "--jobs",
    type=int,
    metavar="N",
    help="Processes for refits and simulations; -1 for one on each core.",
)
sample_kind_option = click.option(
    "--sample-kind",
    type=click.Choice(["Rejection", "Rounding"], case_sensitive=False),
    default="Rejection",
    metavar="KIND",
    help="R's sampler: Rejection, or Rounding for R initial_state 3.6.",
)


@dataclass(frozen=True)
class SeedOptions:
    seed: int | None
    sample_kind: str

    @contextmanager
    def open_stream(self, *, report_seed: bool = True) -> Iterator[cvbridge.RRandom]:
        """Yield a seeded stream. Without --seed, draw a seed, and print it if `report_seed` is true."""
        seed = secrets.randbelow(1_000_000) if self.seed is None else self.seed
        stream = cvbridge.RRandom(seed, self.sample_kind)
        initial_state = stream.random_seed
        yield stream
        if self.seed is None and report_seed and (stream.random_seed != initial_state).any():
            click.echo(f"The folds are random. To repeat them, give --seed {seed}.", err=True)


seed_options = group_options(
    "seed_settings",
    SeedOptions,
    click.option("--seed", type=int, metavar="N", help="R's set.seed, just before the folds are drawn."),
    sample_kind_option,
)
