"""`poise tasks` and `poise schema`: the tasks that there are, and the keys that one may have."""

import json

from poise.cli.options import JsonOption


def tasks(as_json: JsonOption = False) -> None:
    """List the bundled tasks."""
    from poise.tasks.catalog import bundled_tasks, find_task, purpose_of

    names = bundled_tasks()
    if as_json:
        rows = [{"name": k, "purpose": purpose_of(k), "path": str(find_task(k))} for k in names]
        print(json.dumps({"tasks": rows}))
        return
    for name in names:
        print(f"{name:{max(map(len, names))}}  {purpose_of(name)}")


def schema() -> None:
    """Print the JSON Schema of task files."""
    from poise.tasks.json_schema import json_schema

    print(json.dumps(json_schema(), indent=2))
