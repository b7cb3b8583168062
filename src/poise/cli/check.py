"""`poise check`: how Poise has understood a task."""

import json

from poise.cli.options import JsonOption, SeedOption, SetOption, TaskArgument


def check(
    task: TaskArgument,
    overrides: SetOption = None,
    seed: SeedOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Check a task, and list its driven, passive, locked and mimic joints and its defaults."""
    from poise.tasks.defaults import why_it_swings
    from poise.tasks.task import load_task

    loaded = load_task(task, overrides or ())
    tree, derived = loaded.robot.tree, loaded.derived
    roles = {
        role: [joint for joint in tree.joints if joint.role == role]
        for role in ("driven", "passive", "locked", "mimic")
    }
    followers = {joint.name: (joint, joint.mimic) for joint in tree.joints if joint.mimic}
    strategy = type(derived.strategy).__name__.lower()
    why = why_it_swings(loaded.robot, loaded.start, loaded.target)
    if as_json:
        fields = {
            "task": loaded.name,
            "robot": tree.name,
            **{role: [joint.name for joint in joints] for role, joints in roles.items()},
            "followers": {
                name: {"follows": mimic.joint, "coupled": joint.role == "mimic"}
                for name, (joint, mimic) in followers.items()
            },
            "frame": loaded.frame,
            "start": loaded.draw_start(seed).tolist(),
            "strategy": strategy,
            "swings_because": why,
            **{key: getattr(derived, key) for key in ("rate", "duration", "horizon", "dt")},
        }
        print(json.dumps(fields))
        return
    print(f"Robot '{tree.name}', from {tree.path}")
    for role, joints in roles.items():
        names = [f"{j.name} at {j.locked_at:g}" if role == "locked" else j.name for j in joints]
        print(f"  {role + ':':9}{', '.join(names) or 'none'}")
    for name, (joint, mimic) in followers.items():
        rule = f"{mimic.multiplier:g} * {mimic.joint} + {mimic.offset:g}"
        print(f"  {name} mimics {rule}, and is {'coupled' if joint.role == 'mimic' else 'locked'}")
    print(
        f"Strategy '{strategy}' at {derived.rate:g} Hz for {derived.duration:g} s, planning "
        f"{derived.horizon} steps of {derived.dt:.3g} s. Pose goals are for '{loaded.frame}'."
    )
    if why:
        print(f"It swings because {why}.")
