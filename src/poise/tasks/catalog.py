"""The bundled tasks."""

from pathlib import Path

from poise.core.errors import InputError, unknown_name

BUNDLED = Path(__file__).parent / "bundled"


def bundled_tasks() -> list[str]:
    return sorted(path.stem for path in BUNDLED.glob("*.yaml"))


def purpose_of(name: str) -> str:
    """Return what a bundled task is about: the comment on its first line."""
    return (BUNDLED / f"{name}.yaml").read_text("utf-8").partition("\n")[0].lstrip("# ")


def find_task(source: str | Path) -> Path:
    """Return the file of the bundled task with this name, or else `source` as a path."""
    path = BUNDLED / f"{source}.yaml" if source in bundled_tasks() else Path(source)
    if path.name == str(source) and not path.suffix and not path.exists():
        raise InputError(f"{unknown_name('task', source, bundled_tasks())} Or give a file's path.")
    return path
