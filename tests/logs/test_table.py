import re

import numpy as np
import pytest

from poise.core.errors import InputError
from poise.core.settings import SensorSettings
from poise.logs import layout
from poise.logs.reading import read_logs
from poise.tasks.task import load_task

NAMES = "time,slider/position,hinge/position,slider/velocity,hinge/velocity,slider/effort"


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(layout, "_BLOCK_CHARACTERS", 60_000)


@pytest.fixture
def table(motion):
    return np.c_[motion.t, motion.q, motion.v, motion.u]


@pytest.fixture
def load(tmp_path, read):
    def load(content, *columns, **sensors):
        text = content if isinstance(content, str) else text_of(content)
        (tmp_path / "log.csv").write_bytes(text.encode())
        return read(tmp_path / "log.csv", *columns, **sensors)

    return load


def text_of(table, names=NAMES):
    rows = (",".join(map(repr, row)).replace("nan", "") for row in table.tolist())
    return "\n".join([names, *rows, ""])


def each_line(change):
    return lambda text: "".join(f"{change(line)}\n" for line in text.splitlines())


def at_line(text, number, change):
    lines = text.split("\n")
    lines[number - 1] = change(lines[number - 1])
    return "\n".join(lines)


def prefixed(prefix):
    return lambda text: re.sub("(slider|hinge)", rf"{prefix}\1", text)


SAVED = {
    "clean": lambda text: text,
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "quoted decimal commas": each_line(
        lambda s: '"' + s.replace(",", '","').replace(".", ",") + '"'
    ),
    "units": lambda text: at_line(text, 1, "{}\ns,m,[rad],m/s,-,N".format),
    "comments": lambda text: at_line(text, 40, "# pushed, by hand\n{}".format),
    "tabs": lambda text: text.replace(",", "\t"),
    "spaces": lambda text: "# " + text.replace(",", " "),
    "padded": lambda text: text.replace(",", " , "),
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "title": lambda text: 'Run 3, over time\n"position, velocity"\n\n' + text,
    "empty rows": lambda text: at_line(at_line(text, 9, "{}\n,,,,,".format), 1500, "\n{}".format),
    "header again": lambda text: at_line(text, 700, lambda line: f"{NAMES}\n{line}"),
    "other order": each_line(lambda line: ",".join(reversed(line.split(",")))),
    "capitals": str.upper,
    "notes": each_line(lambda line: f'"a, b\nc",{line},' if line != NAMES else f"note,{line},"),
    "PlotJuggler": lambda text: "__" + prefixed("/joint_states/")(text),
    "one prefix": prefixed("left_"),
    "no last line break": str.rstrip,
    "newest first": lambda text: "\n".join([NAMES, *text.splitlines()[:0:-1], ""]),
    "rows twice": each_line(lambda line: f"{line}\n{line}"),
}


@pytest.mark.parametrize("way", SAVED)
def test_a_file_saved_another_way_gives_the_same_log(load, table, motion, way):
    (log,) = load(SAVED[way](text_of(table)))
    motion.check(log, tolerance=0)


@pytest.mark.parametrize("lost", [8, 30])
def test_a_last_line_that_is_cut_off_is_left_out(load, table, motion, caplog, lost):
    motion.check(*load(text_of(table)[:-lost]), slice(-1))
    assert "line 2001 seems to be cut off" in caplog.text


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda s: s + "x", "line 1500 has '.*x' in the column 'slider/effort', which is not a"),
        (lambda s: s.rpartition(",")[0] + ",inf", "line 1500 has 'inf'"),
        (lambda s: s.rpartition(",")[0] + ',"1,234.5"', "line 1500 has '1,234.5'"),
        (lambda s: s.rpartition(",")[0] + ',"1,234"', "line 1500 has '1,234'.*thousands"),
        (lambda s: s.rpartition(",")[0], "line 1500 has 5 cells"),
        (lambda s: s.replace(".", ","), "line 1500 has 12 cells"),
        (lambda s: "#REF!" + s[s.index(",") :], "line 1500 has '#REF!'"),
        (lambda s: s[s.index(",") :], "line 1500 has no time"),
    ],
)
def test_a_bad_row_is_named(load, table, change, message):
    with pytest.raises(InputError, match=f"log.csv: .*{message}"):
        load(at_line(text_of(table), 1500, change))


def test_a_point_among_decimal_commas_is_not_guessed(load, table):
    text = SAVED["decimal commas"](text_of(table))
    with pytest.raises(InputError, match=r"line 9 has '1\.234'.*thousands"):
        load(at_line(text, 9, lambda line: line.rpartition(";")[0] + ";1.234"))


@pytest.mark.parametrize(
    ("names", "columns", "message"),
    [
        (NAMES.replace("hinge", "elbow"), {}, "no column for hinge/position.*another robot"),
        (NAMES.replace("hinge", "left_hinge"), {}, "no column for hinge/position"),
        (NAMES.replace("effort", "torque"), {}, "--column slider/effort=NAME"),
        (NAMES.replace("time", "solve_time"), {}, "no column for time"),
        (NAMES.replace("hinge/velocity", "/goal/hinge/position"), {}, "2 columns could be hinge/"),
        (NAMES, {"hinge/postion": "x"}, "Did you mean 'hinge/position'"),
        (NAMES, {"time": "tme"}, "unknown column 'tme'"),
        (NAMES, {"hinge/position": "slider/position"}, "cannot be both"),
        (NAMES, {"hinge/effort": "hinge/velocity", "hinge/velocity": "time"}, "cannot be both"),
        (NAMES.replace("effort", "effort [A]"), {}, "is a current.*sensors.effort_scale"),
        (NAMES.replace("slider/position", "slider/position (deg)"), {}, "from: m, cm, mm"),
    ],
)
def test_columns_that_are_missing_or_ambiguous_are_named(load, table, names, columns, message):
    with pytest.raises(InputError, match=message):
        load(text_of(table, names), columns)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "is empty"),
        (b"1,2\n3,4\n", "no row of column names"),
        (NAMES.encode(), "no rows"),
        (NAMES.encode("utf-16"), "not text in UTF-8"),
        (b"#ROSBAG V2.0\n", "ROS 1"),
    ],
)
def test_a_file_that_is_no_log_is_named(tmp_path, read, content, message):
    (tmp_path / "log").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "log")


def test_a_file_past_the_limit_is_refused_unread(tmp_path, read):
    with (tmp_path / "log.csv").open("wb") as file:
        file.truncate(21 * 10**9)
    with pytest.raises(InputError, match="larger than the limit"):
        read(tmp_path / "log.csv")


def test_units_in_the_header_are_converted(load, table, motion):
    names = (
        "t [ms],slider/position(mm),hinge/position (°),slider/velocity,hinge/velocity [rpm],i [A]"
    )
    text = text_of(table * [1e3, 1e3, 180 / np.pi, 1, 30 / np.pi, 4], names)
    motion.check(*load(text, {"time": "t", "slider/effort": "I"}, effort_scale=0.25))


def test_the_sensors_settings_apply(load, table, motion):
    (log,) = load(table, delay=0.01, velocity=False, effort_scale=2.0)
    np.testing.assert_allclose(log.positions[0], motion.q[5])
    assert log.times[0] == log.effort_times[0] == 0 and log.velocities is None
    np.testing.assert_array_equal(log.efforts, 2 * motion.u[: len(log.efforts)])


@pytest.mark.parametrize("value", [np.nan, 0.0])
def test_velocities_that_were_not_measured_are_never_zero(load, table, motion, value):
    table[:, 4] = value
    motion.check(*load(table), velocities=False)


def test_velocities_that_end_early_are_not_stretched(load, table, motion):
    table[1000:, 4] = np.nan
    motion.check(*load(table), velocities=False)


def test_efforts_on_a_passive_joint_are_reported(load, table, caplog):
    text = text_of(np.c_[table, table[:, 5]], f"{NAMES},hinge/effort")
    assert load(text)[0].efforts.shape[1] == 1 and "robot.driven" in caplog.text
    with pytest.raises(InputError, match="the task says is passive"):
        load(text, {"hinge/effort": "hinge/effort"})


def test_sparse_uneven_rows_are_aligned_and_commands_held(load, table, motion):
    rng = np.random.default_rng(0)
    table[1:-1, 1:5][rng.random((1998, 4)) < 0.5] = np.nan
    table[np.arange(2000) % 250 > 0, 5] = np.nan
    (log,) = load(table)
    np.testing.assert_allclose(log.positions[:, 1], 0.1 + log.times**2, atol=3e-4)
    np.testing.assert_allclose(log.velocities[:, 1], 2 * log.times, atol=1e-12)
    assert log.duration == motion.t[-1] and len(log.times) > 1400
    np.testing.assert_allclose(log.mean_efforts(np.arange(9) / 2), motion.u[::250])


def test_efforts_that_stop_are_reported(load, table, caplog):
    table[1000:, 5] = np.nan
    load(table)
    assert "no effort is logged for 2 s" in caplog.text


def test_wrapped_angles_are_unwrapped_and_distant_ones_kept(load, table, motion):
    motion.check(
        *load(np.c_[table[:, :2], (table[:, 2] + np.pi) % (2 * np.pi) - np.pi, table[:, 3:]])
    )
    table[:, 2] += 200 * np.pi
    np.testing.assert_array_equal(load(table)[0].positions, table[:, 1:3])


def test_degrees_are_not_taken_for_wrapped_radians(load, table):
    table = table[::25] * [1, 1, 180 / np.pi, 1, 1, 1]
    np.testing.assert_array_equal(load(table)[0].positions, table[:, 1:3])


def test_a_bounded_joint_whose_encoder_wraps_comes_back_inside_its_limits(tmp_path, motion):
    robot, q = load_task("arm_reach").robot, -np.cos(motion.t)[:, None] * np.linspace(1, 2, 7)
    names = [f"{joint}/{what}" for what in ("position", "effort") for joint in robot.joint_names]
    text = text_of(np.c_[motion.t, q % (2 * np.pi), q], ",".join(["time", *names]))
    (tmp_path / "log.csv").write_text(text)
    (log,) = read_logs(tmp_path / "log.csv", robot, SensorSettings())
    np.testing.assert_allclose(log.positions, q, atol=1e-12)


def test_a_gap_or_a_new_clock_begins_another_log(load, table, motion, caplog):
    first, second, third = load(table[np.r_[:500, 600:2000, 100:300]])
    motion.check(first, slice(500))
    motion.check(second, slice(600, None))
    motion.check(third, slice(100, 300))
    assert third.name == "log.csv, part 3" and "3 stretches" in caplog.text


def test_rows_a_little_out_of_order_are_sorted(load, table, motion):
    table[[50, 51]] = table[[51, 50]]
    motion.check(*load(table))


def test_times_with_too_few_digits_are_refused(load, table):
    table[:, 0] = table[:, 0].round(2)
    with pytest.raises(InputError, match="repeat a time"):
        load(table)


@pytest.mark.parametrize(("name", "form"), [("time", "{}.{:09d}"), ("time [ns]", "{}{:09d}")])
def test_dates_keep_every_digit(load, table, motion, name, form):
    lines = text_of(table[:, 1:], NAMES[5:]).splitlines()
    stamps = [
        name,
        *(form.format(1_760_000_000 + i // 500, i % 500 * 2_000_000) for i in range(2000)),
    ]
    motion.check(*load("".join(f"{t},{line}\n" for t, line in zip(stamps, lines, strict=True))))


def test_a_real_log_is_read_as_numpy_reads_it(test_data):
    path, robot = (
        test_data / "data/logs/simple_pendulum_sysid.csv",
        load_task("pendulum_swingup").robot,
    )
    names = {"hinge/position": "position", "hinge/velocity": "velocity", "hinge/effort": "torque"}
    (log,) = read_logs(path, robot, SensorSettings(), names)
    found = np.c_[log.times, log.positions, log.velocities, log.efforts]
    np.testing.assert_array_equal(found, np.loadtxt(path, delimiter=",", skiprows=1))


@pytest.mark.parametrize("rows", [[0], [700], [700, 701, 702], [1999]])
def test_positions_that_leap_away_for_a_moment_are_left_out(load, table, motion, caplog, rows):
    table[rows, 1:3] -= [0.7, 1.5]
    (log,) = load(table)
    np.testing.assert_array_equal(log.positions, np.delete(motion.q, rows, axis=0))
    assert f"{2 * len(rows)} positions leap away" in caplog.text


def test_a_quick_turn_in_a_coarse_log_that_mostly_rests_is_kept(load, table, caplog):
    table[:, 2] = 0
    table[1000:1020, 2] = np.sin(np.arange(20))
    (log,) = load(table)
    assert len(log.times) == len(table) and not caplog.text
