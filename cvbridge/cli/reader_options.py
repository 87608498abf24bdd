"""The command-line options that are passed to `read_table`."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import click

import cvbridge
from cvbridge.cli.options import group_options

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class ReaderOptions:
    sep: str | None
    decimal: str | None
    thousands: str | None
    encoding: str | None
    skip: int | None
    header: bool | None
    na_strings: tuple[str, ...]
    row_names: str | None
    no_row_names: bool
    table: str | None

    def read(self, file: str) -> pd.DataFrame:
        options: dict[str, Any] = dict(vars(self))
        if options.pop("no_row_names"):
            if self.row_names is not None:
                raise click.UsageError("--row-names and --no-row-names cannot be combined.")
            options["row_names"] = False
        elif self.row_names is not None and self.row_names.isdecimal():
            options["row_names"] = int(self.row_names)
        return cvbridge.read_table(file, **options)


reader_options = group_options(
    "reader",
    ReaderOptions,
    click.option("--sep", metavar="CHAR", help="The character between cells, or 'tab' or 'space'."),
    click.option("--decimal", metavar="MARK", help="The decimal mark, '.' or ','."),
    click.option("--thousands", metavar="MARK", help="The thousands separator, such as ',' or '.'."),
    click.option("--encoding", metavar="NAME", help="The file's encoding, if it is not UTF-8."),
    click.option("--skip", type=int, metavar="N", help="The number of lines above the column names."),
    click.option(
        "--header/--no-header", default=None, help="Without a header, columns are V1, V2 and so on."
    ),
    click.option(
        "--na-strings",
        multiple=True,
        default=["NA"],
        metavar="TEXT",
        help="A cell that is a missing value, instead of NA. Repeatable.",
    ),
    click.option("--row-names", metavar="COLUMN", help="The column of row names, by name or number from 1."),
    click.option("--no-row-names", is_flag=True, help="Read the first column as data."),
    click.option("--table", metavar="NAME", help="The sheet or R data frame, where there are several."),
)
