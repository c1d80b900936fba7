import os
import stat

import pytest

from ete_netreg.errors import NetregError
from ete_netreg.files import replacing


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    target = tmp_path / "result.txt"
    target.write_text("old")
    with pytest.raises(KeyError), replacing(target) as scratch:
        scratch.write_text("half")
        raise KeyError
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.skipif(os.name != "posix", reason="needs links and permissions")
def test_a_link_stays_a_link_and_a_private_file_private(tmp_path):
    target, link = tmp_path / "result.txt", tmp_path / "link.txt"
    target.touch(0o600)
    link.symlink_to(target)
    with replacing(link) as scratch:
        scratch.write_text("new")
    assert (link.is_symlink(), target.read_text()) == (True, "new")
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


@pytest.mark.skipif(os.name != "posix", reason="needs named pipes")
def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    pipe = tmp_path / "pipe"
    os.mkfifo(pipe)
    with os.fdopen(os.open(pipe, os.O_RDONLY | os.O_NONBLOCK)) as reader:
        with replacing(pipe) as scratch:
            scratch.write_text("result")
        assert (pipe.is_fifo(), reader.read()) == (True, "result")


@pytest.mark.parametrize("name", [".", "absent/result.txt"])
def test_a_path_that_cannot_be_written_is_named(tmp_path, name):
    with pytest.raises(NetregError, match="Cannot write"), replacing(tmp_path / name) as scratch:
        scratch.write_text("result")
