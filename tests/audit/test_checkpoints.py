from ccmux import masking
from ccmux.agents import checkpointing
from ccmux.audit.sources import Source
from ccmux.checkpoints import thinning
from ccmux.workflows import audit
from tests.support.checkpoints import Played
from tests.support.lab import put
from tests.support.leaks import Chat, github_token

TOKEN = github_token()


def is_kept(played):
    kept = checkpointing.store_of(played.session)
    return any(TOKEN.encode() in content for content in kept.contents(thinning.blobs(kept)))


def test_a_secret_that_the_project_still_has_is_reported_only_once_it_got_elsewhere(lab, repo):
    played = Played(lab, repo)
    put(played.worktree / ".env", f"A=1\nGH={TOKEN}\n")
    played.turn("echo a > a")
    assert is_kept(played) and not audit.make().secrets
    (played.worktree / ".env").rename(repo / ".env")
    assert not audit.make().secrets

    Chat(lab).prompt(TOKEN)
    assert "checkpoint, app:fix, .env line 2" in lab.ccmux("audit").stdout
    found = audit.make()
    [place] = [place for place in found.secrets[0].places if place.blob]
    assert f"GH={masking.masked(TOKEN)}" in found.context(found.secrets[0], place)


def test_one_that_only_a_checkpoint_has_is_reported_and_goes_when_asked(lab, repo, monkeypatch):
    played = Played(lab, repo)
    played.turn("echo first > a")
    put(played.worktree / ".env", f"GH={TOKEN}\n")
    played.turn("rm .env")
    [secret] = audit.make().secrets
    assert [(it.where, it.path, it.reached_model) for it in secret.places] == [("checkpoint", ".env", False)]

    read, contents = [], Source.contents
    monkeypatch.setattr(Source, "contents", lambda source, blobs: read.extend(blobs) or contents(source, blobs))
    played.turn("echo second > a")
    assert audit.make().secrets == [secret] and read and secret.places[0].blob not in read

    said = lab.ccmux("redact", secret.fingerprint, "-y").stderr
    assert "Left checkpoints of app:fix" in said and "--saved-work" in said and is_kept(played)
    assert "deleted whole" in lab.ccmux("redact", secret.fingerprint, "-y", "--saved-work").stderr
    assert not is_kept(played) and not lab.json("audit")["secrets"]
    played.rewind(3, files_only=True)
    assert (played.worktree / "a").read_text() == "first\n"


def test_damaged_checkpoints_are_named_and_hold_back_nothing_else(lab, repo):
    played = Played(lab, repo)
    played.turn("echo a > a")
    (played.session.files.checkpoints / "git/HEAD").unlink()
    Chat(lab).prompt(TOKEN)
    found = lab.json("audit")
    assert len(found["secrets"]) == 1 and found["unreadable"] == [f"{played.session.files.checkpoints}/git"]
