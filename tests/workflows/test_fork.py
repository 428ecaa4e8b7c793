import uuid

import pytest

from ccmux import config
from ccmux.errors import CcmuxError
from ccmux.reporter import Reporter
from ccmux.sessions import store
from ccmux.workflows import fork
from tests.support import agents
from tests.support.finishing import make
from tests.support.lab import put


def launch(lab, session):
    return agents.launch(lab, session)["argv"]


def test_a_fork_has_the_commits_and_the_work_as_it_is_staged(lab, repo):
    lab.configure(autoclaw={"url": "http://127.0.0.1:9", "model": "local"})
    source = agents.new(lab, "a", repo, "--verbose", llm="autoclaw")
    tree = source.worktree
    head = lab.commit(tree, "done.py")
    put(tree / "half.py", "staged\n")
    lab.git(tree, "add", "half.py")
    put(tree / "half.py", "staged\nand more\n")
    put(tree / "new dir/run.sh", "an untracked secret\n").chmod(0o755)
    (tree / "link").symlink_to("/nowhere")
    (tree / "README.md").unlink()
    put(lab.home / f".claude/projects/x/{source.first_conversation}.jsonl")
    before = lab.git(tree, "status", "--porcelain")

    made = lab.json("fork", "b", "-d", cwd=tree)
    copy = store.sessions()[-1]
    assert (made["name"], made["target"], made["llm"], copy.claude_args) == ("b", "main", "autoclaw", ["--verbose"])
    assert lab.git(copy.worktree, "rev-parse", "HEAD") == head
    assert lab.git(copy.worktree, "status", "--porcelain") == lab.git(tree, "status", "--porcelain") == before
    assert lab.git(copy.worktree, "diff") == lab.git(tree, "diff")
    assert (copy.worktree / "new dir/run.sh").stat().st_mode & 0o100
    assert str((copy.worktree / "link").readlink()) == "/nowhere"
    secret = lab.git(tree, "hash-object", "new dir/run.sh")
    assert lab.run("git", "-C", repo, "cat-file", "-e", secret, check=False).returncode
    lab.git(repo, "fsck")
    assert f"--resume {source.first_conversation} --fork-session" in " ".join(launch(lab, copy))
    assert fork.fork(config.load(), copy, "c", Reporter()).forked_from == source.first_conversation
    assert "already exists" in lab.refused("fork", "a", "b")


def test_a_fork_has_its_own_copy_of_each_repository_inside(lab, repo):
    library, add = lab.make_repo("library"), ("-c", "protocol.file.allow=always", "submodule")
    lab.git(library, *add, "add", lab.make_repo("deep"), "deep")
    lab.git(library, "commit", "-qm", "Add deep")
    for path in ("lib", "unused"):
        lab.git(repo, *add, "add", library, path)
    lab.git(repo, "commit", "-qm", "Add submodules")
    source = agents.new(lab, "a", repo)
    tree = source.worktree
    lab.git(tree, *add, "update", "--init", "--recursive", "lib")
    unpushed = lab.commit(tree / "lib", "new.py")
    put(tree / "lib/deep/README.md", "edited\n")
    lab.git(tree, "clone", "-q", library, "cloned")
    lab.git(tree, "worktree", "add", "-q", "--detach", "linked")

    created = fork.fork(config.load(), source, "b", reporter := Reporter())
    copy = created.worktree
    assert reporter.take_notes()[1:] == ["the repository linked inside a is not copied"]
    assert lab.git(copy, "status", "--porcelain") == "M lib\n?? cloned/"
    assert lab.git(copy / "lib/deep", "diff") == lab.git(tree / "lib/deep", "diff") != ""
    lab.commit(copy / "lib/deep", "README.md", "only in the copy\n")
    lab.commit(copy / "lib", "new.py", "only in the copy\n")
    assert lab.git(copy / "lib", "rev-parse", "HEAD~") == lab.git(tree / "lib", "rev-parse", "HEAD") == unpushed
    assert lab.git(tree / "lib/deep", "status", "--porcelain") == "M README.md"
    assert (tree / "lib/deep/README.md").read_text() == "edited\n"


def test_a_session_that_has_said_nothing_forks_into_a_fresh_conversation(lab, repo):
    copy = fork.fork(config.load(), agents.new(lab, "a", repo), "b", Reporter())
    assert "--resume" not in launch(lab, copy)


def test_a_file_that_the_main_checkout_includes_is_not_said_to_be_missing(lab, repo):
    put(repo / ".env")
    put(repo / ".worktreeinclude", ".env\n")
    copy = fork.fork(config.load(), make(repo), "b", reporter := Reporter())
    assert (copy.worktree / ".env").exists() and "not copied" not in "".join(reporter.take_notes())


def test_any_conversation_can_be_forked(lab, repo):
    conversation = str(uuid.uuid4())
    with pytest.raises(CcmuxError, match="is not in"):
        fork.of_conversation(config.load(), conversation, repo, "a", Reporter())
    put(lab.home / f".claude/projects/x/{conversation}.jsonl")
    first = fork.of_conversation(config.load(), conversation, repo, "a", Reporter())
    assert (first.target, conversation in launch(lab, first)) == ("main", True)

    put(first.worktree / "work.txt")
    put(lab.home / f".claude/projects/y/{first.first_conversation}.jsonl")
    second = fork.of_conversation(config.load(), first.first_conversation, repo, "b", Reporter())
    assert (second.worktree / "work.txt").exists()
