from unittest import mock

import pytest

from ccmux import paths
from ccmux.cli import new_session, output
from ccmux.cli.commands.new import command


def test_the_prompts_draft_is_gone_before_the_user_is_taken_to_a_host(lab, repo, monkeypatch):
    lab.program("vi", '#!/bin/sh\necho "Fix it" >"$1"\n')
    monkeypatch.setattr(output, "has_terminal", lambda: True)
    monkeypatch.setattr(new_session, "start_on_hosts", starting := mock.Mock())
    monkeypatch.setattr(new_session, "announce_on_hosts", mock.Mock(side_effect=SystemExit))
    with pytest.raises(SystemExit):
        command.main(["-p", str(repo), "--host", "box"], standalone_mode=False)
    assert starting.call_args.args[1].prompt == "Fix it"
    assert not list(paths.ccmux_dir().glob("prompt-*"))
