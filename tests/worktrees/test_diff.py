import shutil

from ccmux.system.git import Git
from ccmux.worktrees import diff, snapshot
from tests.support.finishing import files_in, make, messy
from tests.support.lab import put
from tests.support.terminal import Terminal


def changed(session):
    with diff.comparing(session) as sides, sides.diff(["--stat=80"]) as lines:
        return [line.decode().split("|")[0].strip() for line in lines if b"|" in line]


def test_it_is_a_patch_of_all_the_work_and_writes_nothing(lab, repo):
    session = make(repo)
    messy(lab, session.worktree)
    (session.worktree / "image.bin").write_bytes(bytes(range(256)))
    before = files_in(repo / ".git")
    patch = lab.ccmux("diff", cwd=session.worktree).stdout
    assert files_in(repo / ".git") == before
    lab.run("git", "apply", cwd=repo, input=patch)
    for name in ("committed.txt", "README.md", "new/untracked.sh", "image.bin"):
        assert (repo / name).read_bytes() == (session.worktree / name).read_bytes()
    assert not (repo / ".env").exists()


def test_what_came_from_the_target_is_not_the_sessions(lab, repo):
    session = make(repo)
    lab.commit(repo, "theirs.py")
    lab.git(session.worktree, "merge", "-q", "main")
    assert changed(session) == []
    lab.commit(session.worktree, "ours.py")
    lab.commit(repo, "later.py")
    assert changed(session) == ["ours.py"]
    lab.git(session.worktree, "rebase", "-q", "main")
    assert changed(session) == ["ours.py"]


def test_work_in_submodules_and_new_repositories_is_shown(lab, repo):
    local = ("-c", "protocol.file.allow=always")
    lab.git(repo, *local, "submodule", "add", "-q", lab.make_repo("lib"), "vendor/my lib")
    lab.git(repo, "commit", "-qm", "Add lib")
    session = make(repo)
    library = session.worktree / "vendor/my lib"
    lab.git(session.worktree, *local, "submodule", "update", "-q", "--init")
    lab.commit(library, "committed.c")
    assert changed(session) == ["vendor/my lib"]
    for name in ("draft.c", ".env"):
        put(library / name)
    lab.git(put(session.worktree / "tool/main.rs").parent, "init", "-q")
    lab.git(session.worktree, "worktree", "add", "-q", "--detach", "copy")
    before = files_in(lab.home)
    assert changed(session) == ["tool/main.rs", "vendor/my lib/committed.c", "vendor/my lib/draft.c"]
    assert files_in(lab.home) == before


def test_a_snapshot_is_the_tree_that_git_add_would_make(lab):
    repo = lab.make_repo(files=["README.md", "was-folder/x", "was-file", "now-link/x", "gone"])
    session = make(repo)
    top = session.worktree
    lab.commit(top, "README.md", "ours\n")
    lab.commit(repo, "README.md", "theirs\n")
    lab.git(top, "merge", "main", check=False)
    for name in ("was-folder", "now-link"):
        shutil.rmtree(top / name)
    for name in ("was-file", "gone"):
        (top / name).unlink()
    for name in ("was-folder", "was-file/x", "real/x", "new\nline", ".env"):
        put(top / name)
    (top / "now-link").symlink_to("real")
    with snapshot.scratch(session.git_dir) as scratch:
        tree = scratch.tree_at(Git(top))
    assert lab.run("git", "cat-file", "-e", tree, cwd=repo, check=False).returncode
    lab.git(top, "add", "-A")
    assert tree == lab.git(top, "write-tree")


def test_on_a_terminal_it_goes_through_the_pager_and_obeys_no_file(lab, repo):
    session = make(repo)
    put(session.worktree / "new.txt", "before\x1b[2J\x1b]0;title\x07after\r\n")
    lab.git(repo, "config", "core.pager", "sed 's/^/paged: /'")
    terminal = Terminal(lab, cwd=session.worktree)
    terminal.enter("ccmux diff")
    terminal.wait_for("paged: +before?[2J?]0;title?after")
    assert "\x1b[32m" in terminal.screen(colour=True)
