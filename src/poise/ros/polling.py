"""Messages in batches. An executor would wake for each, which costs more than most take to use."""

from typing import Any

from rclpy.callback_groups import MutuallyExclusiveCallbackGroup

POLL_PERIOD = 0.05


class Polled(MutuallyExclusiveCallbackGroup):
    """An executor does not wait for the subscriptions in this group."""

    def can_execute(self, entity: Any) -> bool:
        return False


def take_waiting(subscription: Any) -> list[tuple[Any, Any]]:
    """Return the messages in the subscription's queue, each with what is known of its delivery."""
    batch = []
    with subscription.handle:
        for _ in range(subscription.qos_profile.depth):
            taken = subscription.handle.take_message(subscription.msg_type, subscription.raw)
            if taken is None:
                break
            batch.append(taken)
    return batch
