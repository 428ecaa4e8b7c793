"""What is said of a pull request."""

from ccmux import text
from ccmux.integrations.pulls import Pull
from ccmux.workflows.pull_requests import Opened

_REVIEWS = {"approved": "approved", "changes_requested": "changes requested", "review_required": "review required"}


def sentence(pull: Pull) -> str:
    about = pull.as_json()
    parts = ["draft" if pull.is_draft and pull.state == "OPEN" else about["state"]]
    if pull.state == "OPEN":
        checks = about["checks"] and f"checks {about['checks']}"
        parts += [
            f"{checks} ({text.some(about['failing'])})" if about["failing"] else checks,
            _REVIEWS.get(about["review"]),
        ]
    return text.one_line(f"#{pull.number} {', '.join(filter(None, parts))}")


def badge(pull: Pull) -> tuple[str, str]:
    """Its most pressing fact, and a style."""
    about = pull.as_json()
    facts = (
        (pull.state != "OPEN", about["state"], "magenta"),
        (about["checks"] == "failing", "failing", "red"),
        (about["review"] == "changes_requested", "changes", "yellow"),
        (about["checks"] == "pending", "checks…", ""),
        (about["review"] == "approved", "approved", "green"),
        (True, "draft" if pull.is_draft else "open", ""),
    )
    return next((f"#{pull.number} {word}", style) for holds, word, style in facts if holds)


def pushed(opened: Opened) -> str:
    outcome = "and opened a pull request" if opened.is_new else "where it already has a pull request"
    return f"Pushed {opened.branch} to {opened.remote}, {outcome}"
