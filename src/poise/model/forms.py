"""The forms of model that can be stored, by the name that a stored model gives."""

from poise.model.approximators import GaussianProcess, Network
from poise.model.equations import RigidBody
from poise.model.lumped import Lumped
from poise.model.series import Series

FORMS: dict[str, type] = {
    "gaussian_process": GaussianProcess,
    "network": Network,
    "rigid_body": RigidBody,
    "lumped": Lumped,
    "series": Series,
}
