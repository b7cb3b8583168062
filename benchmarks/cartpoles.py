"""Task files for the standard cart-pole in other sizes, with nothing tuned."""

import math
from pathlib import Path

URDF = """<robot name="cartpole">
  <link name="rail"/>
  <link name="cart"><inertial><mass value="{cart}"/>
    <inertia ixx="{rod}" iyy="{rod}" izz="{rod}" ixy="0" ixz="0" iyz="0"/></inertial></link>
  <link name="pole"><inertial><origin xyz="0 0 {center}"/><mass value="{pole}"/>
    <inertia ixx="{rod}" iyy="{rod}" izz="{thin}" ixy="0" ixz="0" iyz="0"/></inertial></link>
  <joint name="slider" type="prismatic"><parent link="rail"/><child link="cart"/>
    <axis xyz="1 0 0"/><limit lower="-{rail}" upper="{rail}" effort="{force}" velocity="{speed}"/>
    <dynamics damping="{damping}"/></joint>
  <joint name="hinge" type="continuous"><parent link="cart"/><child link="pole"/>
    <axis xyz="0 1 0"/></joint>
</robot>
"""

TASK = """robot: {{urdf: {name}.urdf}}
start: {{spread: 0.01}}
goal: {{position: {{slider: 0, hinge: {upright}}}}}
rate: {rate}
duration: {duration}
sensors: {{position_noise: 0.01, velocity_noise: 0.01}}
"""


def write_cartpole(folder: Path, name: str, *, cart, pole, length, rate, duration, **drive) -> Path:
    """Return a task for a uniform pole. `drive` is the rail, force, speed and damping."""
    rod = pole * length**2 / 12
    sizes = {"cart": cart, "pole": pole, "center": -length / 2, "rod": rod, "thin": rod / 400}
    (folder / f"{name}.urdf").write_text(URDF.format(**sizes, **drive))
    task = folder / f"{name}.yaml"
    task.write_text(TASK.format(name=name, upright=math.pi, rate=rate, duration=duration))
    return task


def write_scaled_cartpole(folder: Path, mass: float, length: float) -> Path:
    """Return a task with force scaled by mass, time by the root of length, the rail by length."""
    name, time = f"cartpole_{mass:g}_{length:g}", math.sqrt(length)
    sizes = {"cart": 0.5 * mass, "pole": 0.5 * mass, "length": 0.5 * length, "rail": length}
    drive = {"force": 10 * mass, "speed": 5 * time, "damping": 0.1 * mass / time}
    return write_cartpole(folder, name, rate=20 / time, duration=3 * time, **sizes, **drive)
