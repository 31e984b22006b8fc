import os
import stat

import pytest
from ansible_collections.boatyard.kube.plugins.module_utils._base.errors import Failure
from ansible_collections.boatyard.kube.plugins.module_utils._host import facts, files, units
from ansible_collections.boatyard.kube.plugins.module_utils._host.files import Changes, File
from hypothesis import given
from hypothesis import strategies as st

from tests.leaks import assert_hidden


def test_check_mode_reports_what_a_run_does(tmp_path):
    file = File(str(tmp_path / "a" / "b"), "text\n", 0o640)
    predicted, done, again = Changes(True), Changes(False), Changes(False)
    predicted.write(file)
    assert list(tmp_path.iterdir()) == []
    done.write(file)
    again.write(file)
    assert predicted.result() == done.result()
    assert (done.result()["changed"], again.result()["changed"]) == (True, False)
    assert stat.S_IMODE(os.stat(file.path).st_mode) == 0o640


@pytest.mark.parametrize("new_mode", [0o600, 0o644])
def test_a_secret_is_in_no_diff_even_when_it_is_replaced_by_none(tmp_path, new_mode):
    changes = Changes(False)
    changes.write(File(str(tmp_path / "f"), "hunter2", 0o600))
    changes.write(File(str(tmp_path / "f"), "other", new_mode))
    assert_hidden(str(changes.result()), "hunter2")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "f").write_text("old")
    (tmp_path / ".f.partial").write_text("left by a killed run")

    def fail():
        with files.replacing(str(tmp_path / "f"), 0o644) as stream:
            stream.write(b"half")
            raise OSError("disk full")

    with pytest.raises(OSError, match="disk full"):
        fail()
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"f": "old"}


def test_an_unknown_owner_is_named(tmp_path):
    with pytest.raises(Failure, match="no-such-user"):
        files.store(File(str(tmp_path / "f"), "", owner="no-such-user"))


def test_a_users_text_stays_one_word_of_the_unit():
    unit = units.service("x", ["/bin/x", '--a=$HOME %h "q" \\ \n[Service]', ";"]).content
    assert 'ExecStart=/bin/x \\\n  "--a=$$HOME %%h \\"q\\" \\\\ \\x0a[Service]" \\\n  ";"\n' in unit


@given(st.lists(st.text('ax0 $%"\\\n\té'), min_size=1))
def test_a_units_command_is_read_as_it_was_given(command):
    assert units.command_in(units.service("x", command, user="x").content) == command


@pytest.mark.parametrize(
    ("content", "usable"),
    [
        ("nameserver 127.0.0.53\n", False),
        ("nameserver ::1\nnameserver 192.0.2.1\n", False),
        ("# nameserver 192.0.2.1\n", False),
        ("search a\r\nnameserver\t192.0.2.1\r\n", True),
    ],
)
def test_resolver_files_that_pods_can_use(content, usable):
    assert facts.serves_pods(content) is usable
