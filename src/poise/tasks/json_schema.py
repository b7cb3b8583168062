"""The JSON Schema of task files, by which editors complete and check them."""

import ast
import inspect
from itertools import pairwise
from pathlib import Path
from typing import Any

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue

from poise.tasks.schema import TaskSettings

PUBLISHED = Path(__file__).with_name("task.schema.json")
"""What `json_schema` returns, as a file that is installed and updated with Poise."""


def json_schema() -> dict[str, Any]:
    schema = TaskSettings.model_json_schema(schema_generator=_Described)
    return {"$schema": _Described.schema_dialect, **schema, "title": "Poise task"}


class _Described(GenerateJsonSchema):
    """Describes each key by the text under it.

    Pydantic's own option for that would parse the source whenever a task is loaded.
    """

    def model_schema(self, schema: Any) -> JsonSchemaValue:
        described = super().model_schema(schema)
        (definition,) = ast.parse(inspect.getsource(schema["cls"])).body
        for pair in pairwise(ast.iter_child_nodes(definition)):
            match pair:
                case ast.AnnAssign(target=ast.Name(id=key)), ast.Expr(ast.Constant(str(text))):
                    described["properties"][key]["description"] = " ".join(text.split())
        return described

    def field_title_should_be_set(self, schema: Any) -> bool:
        return False
