"""`cvbridge lecture`"""

import sys
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import click

import cvbridge
from cvbridge.cli import options
from cvbridge.cli.group import MISMATCH
from cvbridge.cli.output import json_option, print_json, print_text
from cvbridge.cli.reporting import Outputs, plot_option, verify_option
from cvbridge.core.errors import InputError

if TYPE_CHECKING:
    from cvbridge.verification.report import Verification

_QUICK_PARTS = ("example", "training-test", "nested")
_LONG_PARTS = ("oracle", "consistency")


@click.command(short_help="The lecture's figures and studies. Needs no file and no R.")
@click.argument("parts", nargs=-1, type=click.Choice([*_QUICK_PARTS, *_LONG_PARTS]), metavar="[PART]...")
@click.option("--seed", default=1, show_default=True, metavar="N", help="For the studies' simulated data.")
@options.sample_kind_option
@click.option("--replicates", type=int, metavar="N", help="Samples of each size, in the two long studies.")
@options.jobs_option
@options.group_options("outputs", Outputs, json_option, verify_option, plot_option)
def lecture(
    parts: tuple[str, ...],
    seed: int,
    sample_kind: str,
    replicates: int | None,
    jobs: int | None,
    outputs: Outputs,
) -> None:
    """Compute the figures of the Stat 849 lecture on cross-validation. It needs no file and no R.

    With no PART, the first three are run. The other two are long simulations.

    \b
    example        the worked example, beside the printed figures, with both samplers
    training-test  training against test error, by model size
    nested         four nested models by cv.glm
    oracle         the cross-validation selector approaches the oracle as n grows
    consistency    AIC, Cp and leave-one-out overfit, while BIC is consistent
    """
    parts = tuple(dict.fromkeys(parts)) or _QUICK_PARTS
    if replicates is not None and not {*parts} & {*_LONG_PARTS}:
        raise InputError("--replicates is for the parts oracle and consistency. Name one of them.")
    if outputs.verify and {*parts} & {*_LONG_PARTS}:
        raise InputError(
            "--verify is for the parts example, training-test and nested. For short runs of the long studies "
            "in R, see r_reference/selection_studies.R."
        )
    outputs.check()
    seed_options: dict[str, Any] = {"seed": seed, "sample_kind": sample_kind}
    simulation_options: dict[str, Any] = (
        seed_options | {"n_jobs": jobs} | ({} if replicates is None else {"replicates": replicates})
    )
    study_functions: dict[str, Callable[[], Any]] = {
        "example": cvbridge.lecture.worked_example,
        "training-test": lambda: cvbridge.lecture.training_test_study(seed=seed),
        "nested": lambda: cvbridge.lecture.nested_study(**seed_options),
        "oracle": lambda: cvbridge.lecture.oracle_study(**simulation_options),
        "consistency": lambda: cvbridge.lecture.consistency_study(**simulation_options),
    }
    studies = {part: study_functions[part]() for part in parts}
    checks = {
        f"{part}: {name}": cvbridge.verify(result)
        for part, study in (studies.items() if outputs.verify else ())
        for name, result in study.results.items()
    }
    outputs.save_figure([study.plot for study in studies.values()])
    if outputs.as_json:
        verified = {"ok": all(checks.values()), "checks": {k: v.to_dict() for k, v in checks.items()}}
        fields = {part: study.to_dict() for part, study in studies.items()}
        print_json(fields | ({"verification": verified} if checks else {}))
    else:
        print_text(
            "\n\n".join([*map(repr, studies.values()), *([_format_summary(checks)] if checks else [])])
        )
    if not all(checks.values()) or ("example" in studies and not studies["example"].ok):
        sys.exit(MISMATCH)


def _format_summary(checks: Mapping[str, Verification]) -> str:
    """Format one line for each verification, followed by the full report of each failure."""
    width = max(map(len, checks))
    lines = [f"Against live R {next(iter(checks.values())).r_version}"]
    lines += [f"{name:{width}}  {'agrees' if v else 'DIFFERS'}  {v.reference}" for name, v in checks.items()]
    lines += dict.fromkeys(f"Not checked: {part}" for v in checks.values() for part in v.unchecked)
    failures = [f"\n{v!r}" for v in checks.values() if not v]
    return "\n".join(lines + (failures or [f"Python and R agree in all {len(checks)} checks."]))
