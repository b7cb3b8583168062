"""Small URDF files for tests, from one call for each link and joint."""

LIMIT = '<limit lower="-2" upper="2" effort="5" velocity="3"/>'


def words(numbers):
    return " ".join(str(float(number)) for number in numbers)


def link(name, mass=1.0, xyz=(0, 0, -0.2), moments=(0.01, 0.01, 0.01), rpy=(0, 0, 0), extra=""):
    xx, yy, zz = moments
    inertial = (
        f'<inertial><origin xyz="{words(xyz)}" rpy="{words(rpy)}"/><mass value="{mass}"/>'
        f'<inertia ixx="{xx}" iyy="{yy}" izz="{zz}" ixy="0" ixz="0" iyz="0"/></inertial>'
    )
    return f'<link name="{name}">{inertial if mass is not None else ""}{extra}</link>'


def joint(
    name, parent, child, kind="revolute", extra=LIMIT, axis=(0, 1, 0), xyz=(0, 0, 0), rpy=(0, 0, 0)
):
    return (
        f'<joint name="{name}" type="{kind}"><parent link="{parent}"/><child link="{child}"/>'
        f'<origin xyz="{words(xyz)}" rpy="{words(rpy)}"/><axis xyz="{words(axis)}"/>{extra}</joint>'
    )


def mimic(leader, multiplier=1, offset=0):
    return f'<mimic joint="{leader}" multiplier="{multiplier}" offset="{offset}"/>'


def write_robot(folder, *parts, name="robot.urdf"):
    """Write a robot of `parts` and a massless link "base", and return its path."""
    path = folder / name
    namespace = 'xmlns:xacro="http://www.ros.org/wiki/xacro"'
    body = "\n".join(parts)
    path.write_text(f'<robot name="r" {namespace}>\n<link name="base"/>\n{body}\n</robot>', "utf-8")
    return path


def chain(*extras, kind="revolute"):
    """Return the parts of a chain j1, j2, ..., with one joint for each text in `extras`."""
    names = ["base", *(f"l{i + 1}" for i in range(len(extras)))]
    return [
        joint(f"j{i + 1}", names[i], names[i + 1], kind, extra, xyz=(0, 0, -0.4))
        + link(names[i + 1])
        for i, extra in enumerate(extras)
    ]
