"""`python -m poise.cli` is the `poise` command."""

from poise.cli.main import main

main()
