"""The simulated physics, against Pinocchio and closed forms."""

import numpy as np
import pinocchio as pin
import pytest

from urdf_text import chain, joint, link, mimic, write_robot

STRONG = '<limit lower="-9" upper="9" effort="1000" velocity="50"/>'
H = 1e-3


def random_robot(folder, rng, stretch):
    """A branched tree with a massless link. A large `stretch` gives inertias that no body has."""
    parts = []
    kinds = ["revolute", "prismatic", "revolute", "fixed", "revolute", "prismatic", "revolute"]
    for i, (parent, kind) in enumerate(zip([0, 1, 2, 3, 4, 2, 0], kinds, strict=True), 1):
        axis, xyz, rpy, center, tilt = rng.normal(size=(5, 3))
        moments = rng.uniform(0.1, 0.2, 3) * [1, 1, stretch]
        axis /= np.linalg.norm(axis)
        parts += [
            joint(
                f"j{i}", f"l{parent}" if parent else "base", f"l{i}", kind, STRONG, axis, xyz, rpy
            ),
            link(f"l{i}", None if i == 1 else 2.0, center, moments, tilt),
        ]
    return write_robot(folder, *parts)


def assert_follows(plant, path, effort, armature=0.0, damping=0.0, friction=0.0, G=None, offset=0):
    """Compare each of 50 steps with the stated equation, evaluated by Pinocchio."""
    model = pin.buildModelFromUrdf(str(path))
    data = model.createData()
    G = np.eye(model.nv) if G is None else G
    plant.apply(effort)
    for step in range(1, 51):
        position, w = np.split(plant.true_state(), 2)
        q, v = G @ position + offset, G @ w
        speed = np.where(v == 0, 1e-30, v)
        C = damping + friction * np.tanh(speed / 0.01) / speed
        inertia = G.T @ (pin.crba(model, data, q) + np.diag(armature + H * C)) @ G
        a = np.linalg.solve(inertia, effort - G.T @ (pin.nle(model, data, q, v) + C * v))
        plant.advance_to(step * H)
        # Massless links get 1e-13 kg·m² in PyBullet; nothing else differs but rounding.
        expected = np.concatenate([position + H * (w + H * a), w + H * a])
        np.testing.assert_allclose(plant.true_state(), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize("stretch", [1, 5])
@pytest.mark.parametrize("losses", [{}, {"armature": 0.3, "damping": 20.0, "friction": 2.0}])
def test_a_random_tree_follows_the_equation(simulate, tmp_path, stretch, losses):
    rng = np.random.default_rng(stretch)
    path = random_robot(tmp_path, rng, stretch)
    plant = simulate(path, rng.normal(size=6), losses)
    assert_follows(plant, path, 30 * rng.normal(size=6), **losses)


@pytest.mark.parametrize(("name", "count"), [("ur5.urdf", 6), ("panda.urdf", 8)])
def test_other_peoples_arms_follow_the_equation(simulate, test_data, name, count):
    path, losses = test_data / "data/urdf" / name, {"damping": 0.3, "friction": 0.0}
    plant = simulate(path, [0.3, -0.7, 0.2, -2, 0.1, 1.5, 0.7, 0.02][:count], losses)
    G = np.eye(8)[[*range(8), 7]] if count == 8 else None
    assert_follows(plant, path, np.full(count, 0.05), G=G, **losses)


def test_a_follower_is_coupled_exactly_with_its_own_losses(simulate, tmp_path):
    path = write_robot(tmp_path, *chain(STRONG + mimic("j3", -2, 0.3), STRONG, STRONG))
    losses = {"armature": 0.1, "damping": 0.5, "friction": 0.2}
    G, offset = np.array([[0, -2.0], [1, 0], [0, 1]]), np.array([0.3, 0, 0])
    plant = simulate(path, [0.4, -0.2], losses)
    assert_follows(plant, path, np.array([3.0, -8.0]), G=G, offset=offset, **losses)


def test_frames_agree_with_pinocchio_also_behind_a_locked_joint(simulate, tmp_path):
    rng = np.random.default_rng(0)
    path, q = random_robot(tmp_path, rng, 1), rng.normal(size=6)
    plant = simulate(path, q[2:], {"locked": {"j1": q[0], "j2": q[1]}})
    model = pin.buildModelFromUrdf(str(path))
    data = model.createData()
    pin.framesForwardKinematics(model, data, q)
    for name in ["base", *(f"l{i}" for i in range(1, 8))]:
        # PyBullet reports a link's frame in single precision.
        np.testing.assert_allclose(
            plant.frame_pose(name), data.oMf[model.getFrameId(name)], atol=2e-6
        )


def wheel(folder, inertia):
    body = link("a", 1 if inertia else None, (0, 0, 0), [inertia] * 3)
    return write_robot(folder, body, joint("j", "base", "a", "continuous", STRONG))


@pytest.mark.parametrize(
    ("losses", "speed"), [({"damping": 10}, 0.1), ({"friction": 2}, 0.01 * np.arctanh(0.5))]
)
def test_stiff_losses_on_a_light_wrist_settle_where_they_balance(simulate, tmp_path, losses, speed):
    plant = simulate(wheel(tmp_path, 1e-4), robot=losses)
    plant.apply([1.0])
    plant.advance_to(0.1)
    assert plant.true_state()[1] == pytest.approx(speed, rel=1e-6)
    assert plant.extremes()[2][0] == pytest.approx(speed, rel=1e-6)


@pytest.mark.parametrize(("inertia", "armature"), [(0.01, 0), (0, 0.01)])
def test_a_wheel_or_a_bare_rotor_meets_no_drag_and_no_clamp(simulate, tmp_path, inertia, armature):
    plant = simulate(wheel(tmp_path, inertia), robot={"armature": armature})
    plant.apply([50.0])
    plant.advance_to(0.1)
    assert plant.true_state()[1] == pytest.approx(500, rel=1e-6)


@pytest.mark.parametrize("armature", [0, 50])
def test_the_stop_is_a_little_past_the_limit(simulate, armature):
    plant = simulate("cartpole", 0.9, {"locked": {"hinge": 0}, "armature": armature})
    plant.apply([10.0])
    plant.advance_to(1.5)
    assert plant.true_state() == pytest.approx([1.04, 0], abs=2e-3)
    assert plant.extremes()[1][0] == pytest.approx(1.04, abs=2e-3)


@pytest.mark.parametrize(("mass", "armature"), [(1, 0), (0.015, 0), (0.015, 0.5)])
def test_a_scene_stops_a_follower_and_so_its_leader(simulate, tmp_path, mass, armature):
    box = '<collision><geometry><box size="0.2 0.2 0.2"/></geometry></collision>'
    wall = link("wall", extra=box), joint("j", "base", "wall", "fixed", xyz=(-0.5, 0, 0))
    scene = write_robot(tmp_path, *wall, name="scene.urdf")
    path = write_robot(
        tmp_path,
        link("a", mass, extra=box) + joint("j1", "base", "a", "prismatic", STRONG, (1, 0, 0)),
        link("b", mass, extra=box)
        + joint("j2", "base", "b", "prismatic", mimic("j1", -1), (1, 0, 0)),
    )
    plant = simulate(path, robot={"armature": armature, "damping": 2}, options={"scene": scene})
    plant.apply([10.0])
    plant.advance_to(1.0)
    # The two fingers start inside each other, so this also shows that they do not collide.
    assert plant.true_state() == pytest.approx([0.3, 0], abs=2e-3)
