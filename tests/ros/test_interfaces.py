import shutil
from pathlib import Path

import pytest

from poise.core.errors import InputError
from poise.ros import interfaces
from poise.ros.workspace import SOURCES


@pytest.fixture
def entry(tmp_path, monkeypatch):
    """A copy of the cached build in a cache of its own, where a rebuild only copies it again."""
    original = interfaces.cached_build()

    def copy_original(folder, packages):
        return Path(shutil.copytree(original, folder / "poise_interfaces")).parent

    monkeypatch.setenv("POISE_CACHE", str(tmp_path))
    monkeypatch.setattr(interfaces, "build_workspace", copy_original)
    return interfaces.cached_build()


def test_an_intact_build_is_reused(entry):
    before = entry.stat().st_ino
    assert interfaces.cached_build().stat().st_ino == before


@pytest.mark.parametrize("damage", [Path.unlink, lambda file: file.write_bytes(b"cut")])
def test_a_damaged_build_is_rebuilt(entry, damage):
    library = next(entry.glob("lib/*.so"))
    sound = library.read_bytes()
    damage(library)
    assert interfaces.cached_build() == entry
    assert library.read_bytes() == sound


def test_a_sourced_workspace_of_another_version_is_refused(tmp_path, monkeypatch):
    messages = tmp_path / "share" / "poise_interfaces" / "msg"
    shutil.copytree(SOURCES / "poise_interfaces" / "msg", messages)
    (messages / "Plan.msg").write_text("float64[] numbers")
    monkeypatch.setenv("AMENT_PREFIX_PATH", str(tmp_path))
    with pytest.raises(InputError, match="another version"):
        interfaces.load_interfaces()


def test_a_cache_that_cannot_be_written_names_the_mend(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("POISE_CACHE", str(tmp_path / "file"))
    with pytest.raises(InputError, match="POISE_CACHE"):
        interfaces.cached_build()
