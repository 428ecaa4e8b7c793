import json

import pytest

from ccmux.claude import truncation
from tests.support.lab import put


def test_projects_may_be_a_link_of_the_users_but_no_folder_in_it(lab):
    said = [{"type": "user", "turnPromptId": name, "message": {"content": f"Do {name}"}} for name in ("one", "two")]
    put(lab.home / "synced/p/old.jsonl", "".join(f"{json.dumps(record)}\n" for record in said))
    (projects := lab.home / "projects").symlink_to("synced")
    truncation.copy_before(projects / "p/old.jsonl", "two", 0, lab.home, "q", "new")
    assert truncation.prompts(projects / "q/new.jsonl", {"one", "two"}) == {"one": "Do one"}

    (projects / "planted").symlink_to("p")
    with pytest.raises(OSError, match="planted"):
        truncation.prompts(projects / "planted/old.jsonl", {"one"})
    with pytest.raises(OSError, match="planted"):
        truncation.copy_before(projects / "p/old.jsonl", "two", 0, lab.home, "planted", "new")
