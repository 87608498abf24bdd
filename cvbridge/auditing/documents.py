"""The Python side of documents.R, which runs R Markdown and Quarto documents."""

from pathlib import Path

DOCUMENTS_R_FILE = str(Path(__file__).with_name("documents.R"))


def is_document_path(path: Path) -> bool:
    return path.suffix.lower() in (".rmd", ".qmd", ".rmarkdown")


def write_knit_script(directory: Path) -> Path:
    """Write the R script that knits the document which was passed to `register_document`."""
    script = directory / "knit.R"
    script.write_text('getOption("cvbridge.knit")()\n')
    return script
