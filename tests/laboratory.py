"""The real pendulums in the third-party data, and the measure that their logs are held to."""

import re

import numpy as np

import poise

DOUBLE_COLUMNS = {
    f"Joint{j}/{what}": f"{name}_meas{j}"
    for j in (1, 2)
    for what, name in (("position", "pos"), ("velocity", "vel"), ("effort", "tau"))
}
SIMPLE_COLUMNS = {
    "Joint_1/position": "position",
    "Joint_1/velocity": "velocity",
    "Joint_1/effort": "torque",
}
_SETTINGS = {
    "double": "effort_limit: {Joint1: 6, Joint2: 6}}\ngoal: {position: {Joint1: 0}}",
    "simple": "effort_limit: 6, velocity_limit: 50, position_limit: [-7, 7]}\n"
    "goal: {position: {Joint_1: 0}}",
}


def halved_task(data, kind, folder, attributes="value"):
    """Return the task of a pendulum whose URDF has these attributes halved: the masses."""
    text = next((data / "data" / "urdf").glob(f"{kind}_pendulum*")).read_text("utf-8")
    text = re.sub(rf'\b({attributes})="(.*?)"', lambda m: f'{m[1]}="{float(m[2]) / 2}"', text)
    (folder / "halved.urdf").write_text(text, "utf-8")
    (folder / "halved.yaml").write_text(f"robot: {{urdf: halved.urdf, {_SETTINGS[kind]}")
    return poise.load_task(folder / "halved.yaml")


def run(data, number):
    return data / "data" / "logs" / f"double_pendulum_C0_traj0{number}.csv"


def laboratory_model(q, v, a):
    """The effort by the model of those who built the double pendulum."""
    m1, m2, l1, r1, r2 = 0.641694, 0.563936, 0.2, 0.2, 0.321267
    i1, i2, rotor, gear = 0.0267108, 0.0538781, 9.93728e-5, 6
    cosine, sine = m2 * l1 * r2 * np.cos(q[1]), m2 * l1 * r2 * np.sin(q[1])
    across = i2 + cosine - gear * rotor
    mass = [
        [i1 + i2 + m2 * l1**2 + 2 * cosine + (gear**2 + 1) * rotor, across],
        [across, i2 + gear**2 * rotor],
    ]
    outer = 9.81 * m2 * r2 * np.sin(q[0] + q[1])
    weight = np.array([9.81 * (m1 * r1 + m2 * l1) * np.sin(q[0]) + outer, outer])
    whirl = sine * np.array([-2 * v[0] * v[1] - v[1] ** 2, v[0] ** 2])
    return mass @ a + whirl + weight + 0.001 * v + [0.093, 0.078] * np.arctan(100 * v)


def error_of(model, paths, since=0.0):
    """Return the RMS of `tau_meas` less the model's effort, after 0.5 s of Hann smoothing."""
    window, errors = np.hanning(251) / np.hanning(251).sum(), []
    for path in paths:
        table = np.genfromtxt(path, delimiter=",", names=True)
        t = np.arange(since * table["time"][-1], table["time"][-1], 0.002)
        q, v, u = (
            np.column_stack([np.interp(t, table["time"], table[f"{name}_meas{j}"]) for j in (1, 2)])
            for name in ("pos", "vel", "tau")
        )
        left = u - [model(*row) for row in zip(q, v, np.gradient(v, t, axis=0), strict=True)]
        errors += [np.convolve(column, window, "valid") for column in left.T]
    return np.sqrt(np.mean(np.concatenate(errors) ** 2))


def ratio_to_laboratory(robot, paths, since=0.0):
    return error_of(robot.inverse_dynamics, paths, since) / error_of(laboratory_model, paths, since)


def lumped_terms(robot):
    """Return m2·r2 and m1·r1 + m2·l1, from the efforts that hold the pendulum out level."""
    whole, outer = robot.gravity([np.pi / 2, 0]) / 9.81
    return outer, whole - outer
