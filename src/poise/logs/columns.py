"""Finds the columns that hold the time and each joint's quantities."""

from collections.abc import Mapping, Sequence

from poise.core.errors import InputError, unknown_name
from poise.logs.traces import QUANTITIES
from poise.logs.units import split_unit
from poise.model.robot import Robot

_MOST_NAMES_SHOWN = 24


def keys_of(robot: Robot) -> list[str]:
    """Return what a column can hold."""
    return ["time", *(f"{joint}/{what}" for joint in robot.joint_names for what in QUANTITIES)]


def required_keys(robot: Robot) -> list[str]:
    positions = [f"{joint}/position" for joint in robot.joint_names]
    return positions + [f"{joint}/effort" for joint in robot.driven_names]


def check_keys(robot: Robot, columns: Mapping[str, str]) -> None:
    valid = [*keys_of(robot), "topic"]
    for key in columns:
        if key not in valid:
            raise InputError(f"--column: {unknown_name('key', key, valid)}")


def shown(names: Sequence[str]) -> str:
    """Return the first few of a file's names, for a message."""
    listed = ", ".join(repr(name[:60]) for name in names[:_MOST_NAMES_SHOWN]) or "none"
    return listed + (", ..." if len(names) > _MOST_NAMES_SHOWN else "")


def find_columns(names: Sequence[str], robot: Robot, columns: Mapping[str, str]) -> dict[str, int]:
    """Return the place in `names` of each key that has a column. All that a fit needs have one."""
    stems = [split_unit(name)[0] for name in names]
    prefixes = _prefixes(stems, keys_of(robot))
    # `left_elbow` is another joint than `elbow`, unless every joint has `left_` before it.
    common = set.intersection(
        *(set(prefixes[f"{joint}/position"].values()) for joint in robot.joint_names)
    )
    topic, found = _topic(columns, prefixes, names), dict[str, int]()
    for key, before in prefixes.items():
        # Whatever gives this joint another position is another robot.
        position = f"{key.rpartition('/')[0]}/position"
        rivals = {p for i, p in prefixes.get(position, {}).items() if found.get(position, i) != i}
        choices = (
            [i for i, prefix in before.items() if topic and prefix.strip("/") == topic],
            [i for i, prefix in before.items() if topic and _is_under(prefix, topic)],
            [i for i, prefix in before.items() if key == "time" and not prefix.strip("_")],
            [i for i, prefix in before.items() if _stands_apart(prefix) and prefix not in rivals],
            [i for i, prefix in before.items() if prefix in common - rivals],
        )
        places: list[int] = next(filter(None, choices), [])
        if key in columns:
            places = _named(columns[key], names, stems, key)
        if len(places) > 1:
            raise InputError(
                f"{len(places)} columns could be {key}: {shown([names[i] for i in places])}. "
                f"Choose with --column {key}=NAME, or for every joint with --column topic=TOPIC, "
                "where TOPIC is how their names begin."
            )
        if places:
            found[key] = places[0]
    _check_complete(found, names, robot)
    return found


def _topic(
    columns: Mapping[str, str], prefixes: Mapping[str, Mapping[int, str]], names: Sequence[str]
) -> str:
    topic = columns.get("topic", "").strip("/").lower()
    if topic and not any(_is_under(p, topic) for each in prefixes.values() for p in each.values()):
        raise InputError(
            f"--column topic: none of the robot's columns begins with '{columns['topic']}'. "
            f"The columns are {shown(names)}."
        )
    return topic


def _is_under(prefix: str, topic: str) -> bool:
    return f"{prefix.strip('/')}/".startswith(f"{topic}/")


def _prefixes(stems: Sequence[str], keys: Sequence[str]) -> dict[str, dict[int, str]]:
    """Return, for each key, what precedes it in each column that ends with it and no longer key."""
    prefixes: dict[str, dict[int, str]] = {key: {} for key in keys}
    for i, stem in enumerate(stems):
        endings = [key for key in keys if stem.lower().endswith(key.lower())]
        if endings:
            key = max(endings, key=lambda key: (len(key), stem.endswith(key)))
            prefixes[key][i] = stem.lower()[: -len(key)]
    return prefixes


def _stands_apart(prefix: str) -> bool:
    return not prefix or not (prefix[-1].isalnum() or prefix[-1] in "_-")


def _named(wanted: str, names: Sequence[str], stems: Sequence[str], key: str) -> list[int]:
    for fold in (str.strip, lambda name: name.strip().lower()):
        for spellings in (names, stems):
            if places := [i for i, name in enumerate(spellings) if fold(name) == fold(wanted)]:
                return places
    raise InputError(f"--column {key}: {unknown_name('column', wanted, names)}")


def _check_complete(found: Mapping[str, int], names: Sequence[str], robot: Robot) -> None:
    needed = required_keys(robot)
    if missing := [key for key in ("time", *needed) if key not in found]:
        other = any(key.endswith("/position") for key in missing)
        raise InputError(
            f"has no column for {', '.join(missing)}. Its columns are {shown(names)}. "
            + ("Is it a log of another robot? If not, name" if other else "Name")
            + f" each column, as in --column {missing[0]}=NAME."
        )
    owners: dict[int, str] = {}
    for key, place in found.items():
        if owners.setdefault(place, key) != key:
            raise InputError(
                f"--column: '{names[place]}' cannot be both {owners[place]} and {key}. "
                "Give each a column of its own."
            )
