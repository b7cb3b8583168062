"""The `poise` command. Each subcommand imports what it needs when it runs, so help is quick."""

import io
import logging
import os
import sys

import typer

from poise.cli.arm import SERVICES
from poise.cli.check import check
from poise.cli.conform import conform
from poise.cli.emulate import emulate
from poise.cli.episodes import evaluate, run
from poise.cli.excite import excite
from poise.cli.export import export
from poise.cli.fit import fit
from poise.cli.goal import goal
from poise.cli.init import init
from poise.cli.learn import learn
from poise.cli.replay import replay
from poise.cli.report import report
from poise.cli.tasks import schema, tasks
from poise.cli.up import up
from poise.cli.workspace import workspace
from poise.core.errors import InputError

app = typer.Typer(
    help="A real-time robot controller: from a URDF to estimation, planning and guarded efforts.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("run")(run)
app.command("eval")(evaluate)
app.command("init")(init)
app.command("check")(check)
app.command("tasks")(tasks)
app.command("schema")(schema)
app.command("excite")(excite)
app.command("learn")(learn)
app.command("export")(export)
app.command("fit")(fit)
app.command("up")(up)
app.command("emulate")(emulate)
app.command("conform")(conform)
app.command("goal")(goal)
for name, command in SERVICES.items():
    app.command(name)(command)
app.command("replay")(replay)
app.command("report")(report)
app.command("workspace")(workspace)


def main() -> None:
    """Exit 0 on success, 1 if the robot ran but did not succeed, and 2 on bad input."""
    # Poise's matrices are small, and a pool of BLAS threads would only compete with the loop.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, io.TextIOWrapper) and sys.stdout.encoding != "utf-8":
        # A name or a unit may have characters that the locale lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger("poise")
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    try:
        app()
    except InputError as error:
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(2)
