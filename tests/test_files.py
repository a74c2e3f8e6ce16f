import pytest

from gbs_runner.errors import InputError
from gbs_runner.files import write_file


def test_a_file_replaces_only_its_own_unchanged_self(tmp_path):
    path = tmp_path / "deep" / "out.csv"
    write_file(path, "first", "predictions")
    write_file(path, "second", "predictions")
    with pytest.raises(InputError, match="did not write it as samples"):
        write_file(path, "third", "samples")
    assert path.read_text() == "second"
    path.write_text("edited")
    with pytest.raises(InputError, match="has changed"):
        write_file(path, "third", "predictions")
    assert path.read_text() == "edited" and list(path.parent.iterdir()) == [path]


def test_a_strangers_file_stays_even_behind_a_link(tmp_path):
    (tmp_path / "lab.csv").write_text("recorded")
    (tmp_path / "link.csv").symlink_to("lab.csv")
    for name in ("lab.csv", "link.csv", "."):
        with pytest.raises(InputError):
            write_file(tmp_path / name, "simulated", "samples")
    write_file(tmp_path / "lab.csv", "recorded", "samples")  # the same content is no replacement,
    with pytest.raises(InputError):  # and does not make the file ours
        write_file(tmp_path / "lab.csv", "simulated", "samples")
    assert (tmp_path / "lab.csv").read_text() == "recorded"


def test_with_no_record_files_are_written_and_never_replaced(tmp_path, monkeypatch):
    (tmp_path / "state").touch()
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    write_file(tmp_path / "out.csv", "first", "predictions")
    with pytest.raises(InputError):
        write_file(tmp_path / "out.csv", "second", "predictions")
