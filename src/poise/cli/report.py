"""`poise report`: one offline page for a recording, a fit or a learning run."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from poise.cli.options import JsonOption, OverwriteOption


def report(
    recording: Annotated[
        Path,
        typer.Argument(
            metavar="RECORDING", help="A folder from --record, `poise fit` or `poise learn`."
        ),
    ],
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="By default report.html in that folder.")
    ] = None,
    overwrite: OverwriteOption = False,
    as_json: JsonOption = False,
) -> None:
    """Write one HTML page with the verdict, the plots, and what went wrong."""
    from poise.reports.making import write_report

    page, file = write_report(recording, out, overwrite)
    if as_json:
        findings = [asdict(finding) for finding in page.findings]
        fields = {"kind": page.kind, "success": page.success, "verdict": page.verdict}
        print(json.dumps(fields | {"findings": findings, "out": str(file)}))
    else:
        lines = [f"{finding.title}. {finding.text}" for finding in page.findings]
        print(page.verdict, *lines, f"Wrote {file}.", sep="\n")
