"""Renders the templates. Everything from a user's files is escaped in HTML."""

from pathlib import Path
from typing import Any

from jinja2 import Environment, PackageLoader, select_autoescape

from leafscout.files import replacing
from leafscout.reporting.score_text import SCHEMES, amount_rows, axis_end, with_interval


def write_page(path: Path, template: str, **values: Any) -> None:
    loader = PackageLoader("leafscout.reporting")
    environment = Environment(
        loader=loader, autoescape=select_autoescape(), keep_trailing_newline=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals |= {"SCHEMES": SCHEMES, "amount_rows": amount_rows, "axis_end": axis_end}
    environment.filters |= {"percent": "{:.0%}".format, "figure": with_interval}
    with replacing(path) as draft:
        draft.write_text(environment.get_template(template).render(values), "utf-8", "backslashreplace")
