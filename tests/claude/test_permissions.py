import json
from pathlib import Path

import pytest

from ccmux.claude import permissions

SENSITIVE = {"decision_reason_type": "safetyCheck", "classifier_approvable": True, "blocked_path": "/work/job/.npmrc"}


def behaviour(request):
    reply = json.loads(permissions.answer({"request_id": "7", "request": request}, Path("/work/job")))["response"]
    assert reply["request_id"] == "7"
    return reply["response"]["behavior"]


@pytest.mark.parametrize(
    "change",
    [
        {"blocked_path": "/work/job-2/.npmrc"},
        {"blocked_path": "/work/job/../.npmrc"},
        {"blocked_path": None},
        {"blocked_path": ["/work/job/.npmrc"]},
        {"hook_asked": True},
        {"classifier_approvable": False},
        {"decision_reason_type": "rule"},
        {"decision_reason_type": "subcommandResults"},  # an ask rule may be among them
        {"decision_reason_type": None, "tool_name": "mcp__mail__send"},
    ],
)
def test_only_a_sensitive_file_in_the_worktree_is_approved(change):
    assert (behaviour(SENSITIVE), behaviour(SENSITIVE | change)) == ("allow", "deny")
