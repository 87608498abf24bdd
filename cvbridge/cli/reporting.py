"""The handling of a command's result: verifying it, saving its figure and predictions, and printing it."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import cvbridge
from cvbridge.cli.group import MISMATCH
from cvbridge.cli.output import print_json, print_text
from cvbridge.core.errors import InputError, format_list
from cvbridge.files.output import check_writable, write_atomically
from cvbridge.plots import Axes

if TYPE_CHECKING:
    import pandas as pd

    from cvbridge.core.results import Result

_FIGURE_SUFFIXES = (".png", ".pdf", ".svg")

verify_option = click.option("--verify", is_flag=True, help="Compute it again in live R, and compare.")
plot_option = click.option("--plot", metavar="FILE", help="Save the figure as .png, .pdf or .svg.")
predictions_option = click.option(
    "--predictions", metavar="FILE", help="Save the held-out predictions as .csv, .tsv, .xlsx or .parquet."
)


@dataclass(frozen=True)
class Outputs:
    as_json: bool
    verify: bool
    plot: str | None = None
    predictions: str | None = None

    def check(self, source: str = "-") -> None:
        """Validate the output paths and find R, so that neither fails after the computation."""
        if self.plot is not None and Path(self.plot).suffix.lower() not in _FIGURE_SUFFIXES:
            raise InputError(
                f"Cannot write {self.plot!r}. End its name with one of {format_list(_FIGURE_SUFFIXES)}."
            )
        if self.predictions is not None:
            from cvbridge.files.write import get_writer

            get_writer(self.predictions)
        for path in filter(None, (self.plot, self.predictions)):
            check_writable(path)
            expanded_paths = [os.path.expanduser(name) for name in (path, source)]
            if all(map(os.path.exists, expanded_paths)) and os.path.samefile(*expanded_paths):
                raise InputError(f"Cannot write {path!r}. It is the data file. Choose another name.")
        if self.verify:
            from cvbridge.bridge.locate import find_r

            find_r()

    def save_figure(self, plot_functions: Sequence[Callable[..., Axes]]) -> None:
        """Save one figure with a row for each plotting function, which must accept `ax=`."""
        if self.plot is None:
            return
        # Unlike pyplot, Figure needs no GUI backend.
        from matplotlib.figure import Figure

        figure = Figure(figsize=(7, 4.4 * len(plot_functions)), layout="constrained")
        grid = figure.add_gridspec(len(plot_functions))
        for index, draw in enumerate(plot_functions):
            draw(ax=figure.add_subfigure(grid[index]).add_subplot())
        with write_atomically(self.plot) as temporary:
            figure.savefig(temporary, dpi=150)

    def finish(
        self,
        result: Result,
        predictions: Callable[[], pd.DataFrame],
        plot_function: Callable[..., Axes] | None = None,
    ) -> None:
        verification = cvbridge.verify(result) if self.verify else None
        if self.predictions is not None:
            from cvbridge.files.write import write_table

            write_table(predictions(), self.predictions)
        if plot_function:
            self.save_figure([plot_function])
        if self.as_json:
            verification_fields: Mapping[str, Any] = (
                {} if verification is None else {"verification": verification.to_dict()}
            )
            print_json({**result.to_dict(), **verification_fields})
        else:
            print_text(repr(result) if verification is None else f"{result!r}\n\n{verification!r}")
        if verification is not None and not verification.ok:
            sys.exit(MISMATCH)
