import json

import jsonschema
import pytest
from ruamel.yaml import YAML

from poise.tasks.catalog import bundled_tasks, find_task
from poise.tasks.json_schema import PUBLISHED, json_schema


def test_the_published_schema_is_that_of_the_settings():
    current = json.loads(PUBLISHED.read_text()) == json_schema()
    assert current, "Run: poise schema > src/poise/tasks/task.schema.json"


@pytest.mark.parametrize("name", bundled_tasks())
def test_it_accepts_a_bundled_task_but_not_a_misspelt_key(name):
    task, validator = YAML(typ="safe").load(find_task(name)), jsonschema.Draft202012Validator
    validator(json_schema()).validate(task)
    task["robot"]["efort_limit"] = 1
    assert not validator(json_schema()).is_valid(task)


def test_keys_carry_their_descriptions():
    assert (
        "rotor" in json_schema()["$defs"]["RobotSettings"]["properties"]["armature"]["description"]
    )
