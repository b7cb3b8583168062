"""Calls one of the plant's services."""

from typing import Any

from std_srvs.srv import SetBool, Trigger

from poise.core.errors import InputError
from poise.ros.visitor import arguments_for, spin_until, visitor

# Seconds. Motors get one to come on, and one to stop.
_ANSWER = 10.0


def call(name: str, data: bool | None, namespace: str, patience: float) -> tuple[bool, str]:
    """Return the success and the message of `poise/name`, which takes `data` unless that is None.

    Raises `InputError` if no plant offers it within `patience` seconds.
    """
    kind: Any = Trigger if data is None else SetBool
    with visitor(name, arguments_for(namespace)) as node:
        client: Any = node.create_client(kind, f"poise/{name}")
        if not spin_until(node, client.service_is_ready, patience):
            start = "poise up TASK" + " --hardware" * (name in ("arm", "home"))
            raise InputError(
                f"No Poise offers poise/{name} in the namespace '{node.get_namespace()}'. Start "
                f"one with `{start}`, or give the --namespace and ROS_DOMAIN_ID of a running one."
            )
        answer = client.call_async(kind.Request() if data is None else kind.Request(data=data))
        if not spin_until(node, answer.done, _ANSWER):
            return False, "The plant did not answer, so it is not known whether it has obeyed."
        response: Any = answer.result()
        return response.success, response.message
