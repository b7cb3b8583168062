"""The numbers of an ODrive's parameters, which change with its firmware and its board."""

import struct
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from poise.core.errors import InputError, located
from poise.core.files import read_bytes

_MAX_BYTES = 5_000_000
_FORMATS = {"bool": "<?", "uint8": "<B", "uint16": "<H", "uint32": "<I", "float": "<f"}
_MEND = "Give the flat_endpoints.json that ODrive publishes with the drive's firmware."


class Endpoint(BaseModel):
    model_config = ConfigDict(defer_build=True)

    id: Annotated[int, Field(ge=0, le=0xFFFF)]
    type: str

    @property
    def format(self) -> struct.Struct:
        if self.type not in _FORMATS:
            raise InputError(f"hardware.endpoints: number {self.id} has an unknown type. {_MEND}")
        return struct.Struct(_FORMATS[self.type])


class Endpoints(BaseModel):
    model_config = ConfigDict(defer_build=True)

    fw_version: str
    hw_version: str
    endpoints: dict[str, Endpoint]


def endpoints_for(version: bytes, paths: Sequence[Path]) -> dict[str, Endpoint]:
    """Return the endpoints from whichever file is for this answer to Get_Version."""
    board, firmware = (".".join(map(str, part)) for part in (version[1:4], version[4:7]))
    found = []
    with located(f"hardware.endpoints, for firmware {firmware} on board {board}"):
        for path in paths:
            if not path.exists():
                raise InputError(f"{path} does not exist. {_MEND}")
            with located(path):
                try:
                    file = Endpoints.model_validate_json(read_bytes(path, _MAX_BYTES))
                except ValidationError:
                    raise InputError(f"is not a list of endpoints. {_MEND}") from None
            if (file.fw_version.partition("-")[0], file.hw_version) == (firmware, board):
                return file.endpoints
            found.append(f"{path} is for {file.fw_version[:20]} on {file.hw_version[:20]}")
        raise InputError(f"{', and '.join(found)}. {_MEND}")
