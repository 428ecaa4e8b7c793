import os

import pytest

from ccmux.errors import BadInput
from ccmux.system import files
from tests.support.lab import put


def test_a_users_file_keeps_its_link_its_mode_and_every_backup(lab):
    real, link = put(lab.home / "dotfiles/rc", "first"), lab.home / "rc"
    real.chmod(0o640)
    link.symlink_to(real)
    backups = [files.write_users_file(link, text) for text in ("second", "third")]
    assert link.is_symlink() and real.read_text() == "third" and real.stat().st_mode & 0o777 == 0o640
    assert [(backup.name, backup.read_text()) for backup in backups] == [
        ("rc.ccmux-bak", "first"),
        ("rc.ccmux-bak.1", "second"),
    ]


def test_a_failed_write_changes_nothing(lab):
    file = put(lab.home / "folder/file", "old")
    with pytest.raises(KeyboardInterrupt), files.replacing(file) as draft:
        draft.write(b"new")
        raise KeyboardInterrupt
    assert [path.read_text() for path in file.parent.iterdir()] == ["old"]


def test_an_untrusted_link_or_pipe_is_not_opened(lab):
    os.mkfifo(lab.home / "pipe")
    (lab.home / "link").symlink_to(put(lab.home / "secret"))
    for name in ("pipe", "link"):
        with pytest.raises(OSError):
            files.open_untrusted(lab.home / name)


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf_16_is_named_with_or_without_its_mark(tmp_path, encoding):
    (file := tmp_path / "MEMORY.md").write_text(".env\r\n", encoding=encoding)
    with pytest.raises(BadInput, match="UTF-16"):
        files.read_users_text(file, "replace")
    file.write_text(".env\r\n", encoding="utf-8-sig")
    assert files.read_users_text(file) == ".env\n"
