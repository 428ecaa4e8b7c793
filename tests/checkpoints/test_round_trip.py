"""Whatever a shell does to a worktree, a checkpoint can put back."""

import random
import shlex

import pytest

from ccmux import config
from ccmux.agents import checkpointing
from ccmux.checkpoints import thinning
from ccmux.checkpoints.store import Kind
from tests.support.checkpoints import Played
from tests.support.lab import put

NAMES = ["a", "a/b", "a/b/c.py", "d/e.txt", "d", ".env", "dev.db", "sp ace", "-dash", "ü\nx", "*", "crlf.txt", "d/.env"]
ROOM = 'room() { p=$1; while [[ $p == */* ]]; do p=${p%/*}; [ -d "$p" -a ! -L "$p" ] || rm -f -- "$p"; done; '
ROOM += 'mkdir -p -- "$(dirname -- "$1")"; rm -rf -- "$1"; }\n'


def change(dice):
    path, other = (shlex.quote(f"./{dice.choice(NAMES)}") for _ in range(2))
    content = "".join(f"\\x{dice.choice([0, 10, 13, 65, 66, 255]):02x}" for _ in range(dice.choice([0, 3, 3, 40])))
    return dice.choice(
        [
            *[f"room {path}; printf '{content}' > {path}"] * 4,
            f"[ -f {path} -a ! -L {path} ] && printf 'more\\r\\n' >> {path}",
            f"room {path}; rmdir -p $(dirname {path})",
            f"room {path}; mkdir {path}",
            f"room {path}; ln -s {dice.choice(['nowhere', 'README.md', 'gone/too'])} {path}",
            f"[ -f {path} -a ! -L {path} ] && chmod {dice.choice([600, 755, 644, 700, 444])} {path}",
            f"mv -T {path} {other}",
            f"git add -f -- {path}",
            f"git add -N -- {path}",
            f"git rm -q --cached -- {path}",
            "git add -A",
            "git add -A; git commit -qm work",
            "git commit -q --amend -m again",
            "git reset -q --hard HEAD~",
            "git clean -qfdx",
            "git stash -qu",
            f"git switch -qc side{dice.randrange(99)}",
            "git switch -q --detach",
        ]
    )


@pytest.mark.parametrize("seed", [0, 8])
def test_random_turns_are_rewound_and_brought_back_byte_for_byte(lab, seed):
    dice = random.Random(seed)
    repo = lab.make_repo(files=["README.md", "a/b/c.py", "crlf.txt"], ignore=".env\n*.db\n")
    lab.commit(repo, ".gitattributes", "*.txt text eol=crlf\n")
    played, before = Played(lab, repo), []
    for _ in range(5):
        before.append(played.state())
        played.turn(ROOM + "\n".join(f"({change(dice)}) || true" for _ in range(8)))
        played.shell(f"{ROOM}({change(dice)}) || true")  # the user's own
    last = played.state()
    for number in dice.sample(range(5), 3):
        lab.git(repo, "reflog", "expire", "--expire=now", "--all")
        lab.git(repo, "gc", "-q", "--prune=now")
        played.rewind(number + 1, files_only=True)
        assert played.state() == before[number]
        played.undo()
        assert played.state() == last


def test_a_checkpoint_writes_neither_the_index_nor_an_object(lab, repo):
    played = Played(lab, repo)
    played.shell("echo secret > .env; echo new > new.py; echo more >> README.md")

    def stamps():
        watched = [played.session.admin_dir() / "index", *(repo / ".git/objects").rglob("*")]
        return {path: path.stat().st_mtime_ns for path in watched}

    before = stamps()
    played.turn("echo again >> .env")
    assert stamps() == before
    assert lab.git(repo, "rev-list", "--all") == lab.git(repo, "rev-parse", "main")


def test_a_change_within_the_same_second_and_size_is_seen(lab, repo):
    played = Played(lab, repo)
    taken = []
    for word in ("one", "two", "six"):
        played.shell(f"echo {word} > note; touch -d 2020-01-01 note")
        taken.append(checkpointing.take(config.load(), played.session).tree)
    assert len(set(taken)) == 3


def test_files_that_were_only_touched_are_not_stored(lab):
    repo = lab.make_repo(files=[f"src/{number}" for number in range(150)])
    played = Played(lab, repo)
    played.turn("touch -d 2020-01-01 src/*; chmod 600 src/7; echo new > src/8")
    assert set(thinning.blobs(checkpointing.store_of(played.session)).values()) == {"", "src/8"}
    played.rewind(files_only=True)
    assert played.state()[0]["src/7"] == played.state()[0]["src/8"] == played.state()[0]["src/9"]


def test_what_a_tool_made_or_is_too_large_is_left_alone_and_named(lab):
    lab.configure(checkpoints={"maxFileMb": 0.01})
    played = Played(lab, lab.make_repo(ignore="/node_modules/\nbuild/\n"))
    said = played.turn(
        "mkdir -p node_modules/x build docs/node_modules data; echo 1 | tee node_modules/x/a build/notes "
        "docs/node_modules/mine; head -c 20000 /dev/zero > big.db; touch data/{1..30}"
    )
    assert "big.db, data" in said["systemMessage"]
    (turn,) = lab.json("turns", "fix")
    assert (turn["files"], turn["too_large"]) == (["build/notes", "docs/node_modules/mine"], ["big.db", "data"])
    played.rewind(files_only=True)
    assert "big.db, data" in "".join(played.reporter.take_notes())
    assert {path.name for path in played.worktree.iterdir()} == {
        *(".git", ".gitignore", "README.md", "node_modules", "big.db", "data")
    }


def test_the_files_of_a_repository_inside_are_kept(lab, repo):
    played = Played(lab, repo)
    played.turn("git init -q inner; echo one > inner/a; git -C inner add a; git -C inner commit -qm a")
    played.turn("echo two > inner/a; echo new > inner/b")
    assert lab.json("turns", "fix")[1]["files"] == ["inner/a", "inner/b"]
    played.rewind(files_only=True)
    assert lab.git(played.worktree / "inner", "status", "--porcelain") == ""


def test_what_was_only_intended_to_be_added_is_so_again(lab, repo):
    played = Played(lab, repo)
    played.shell("touch gone; ln -s gone link; git rm -q --cached README.md; git add -N gone link README.md; rm gone")
    before = played.state()
    played.turn("git add -A")
    played.rewind(files_only=True)
    assert played.state() == before


def test_a_conflict_is_given_up_and_gone_back_into(lab, repo):
    played = Played(lab, repo)
    lab.commit(repo, "README.md", "theirs\n")
    lab.commit(played.worktree, "README.md", "ours\n")
    for command in ("merge", "rebase"):
        before = played.state()
        played.turn(f"git {command} main || true")
        during = played.state()
        played.rewind(files_only=True)
        assert played.state() == before and "nothing to commit" in lab.git(played.worktree, "status")
        played.undo()
        assert played.state() == during
        lab.git(played.worktree, command, "--abort")
        assert played.state() == before


def test_a_failed_checkpoint_is_shown_and_holds_nothing_up(lab, repo):
    played = Played(lab, repo)
    played.turn("echo 1 > a")
    index = played.session.admin_dir() / "index"
    whole = index.read_bytes()
    index.write_bytes(b"damaged" * 9)
    assert "no checkpoint was taken" in played.turn("echo 2 > a")["systemMessage"]
    assert "no checkpoint: git diff-index failed" in lab.ccmux("turns", "fix").stdout
    index.write_bytes(whole)
    assert "there is no checkpoint for turn 2" in lab.refused("rewind", "fix", "-y")
    played.rewind(1, files_only=True)
    assert not (played.worktree / "a").exists()


def test_old_checkpoints_are_thinned_and_the_first_and_last_stay_whole(lab, repo):
    played, dice = Played(lab, repo), random.Random(1)
    kept, contents = checkpointing.store_of(played.session), []
    for _ in range(12):
        contents.append(dice.randbytes(100_000))
        (played.worktree / ".env").write_bytes(contents[-1])
        checkpointing.take(config.load(), played.session, Kind.START)
        thinning.tidy(kept, 600_000)
    assert sum(path.stat().st_size for path in (kept.git_dir / "objects").rglob("*") if path.is_file()) < 600_000
    assert "thinned out" in lab.refused("rewind", "fix", "2", "-y")
    for number in (1, 11):
        played.rewind(number, files_only=True)
        assert (played.worktree / ".env").read_bytes() == contents[number - 1]


def test_a_blob_can_be_forgotten_for_good(lab, repo):
    played = Played(lab, repo)
    played.turn("echo hunter2 > .env")
    played.turn("rm .env; echo fine > a")
    kept = checkpointing.store_of(played.session)
    (blob,) = [blob for blob, path in thinning.blobs(kept).items() if path == ".env"]
    assert thinning.forget(kept, [blob], "it held a secret") == 2
    assert not any(b"hunter2" in content for content in kept.contents(thinning.blobs(kept)))
    assert "it held a secret" in lab.refused("rewind", "fix", "2", "-y")
    played.rewind(1, files_only=True)
    played.undo()
    assert (played.worktree / "a").read_text() == "fine\n"


def test_they_outlast_a_close_and_go_with_the_trash(lab, repo):
    played = Played(lab, repo)
    put(played.worktree / ".env", "mine\n")
    played.turn("rm .env")
    lab.ccmux("close", "fix", "-f")
    assert lab.json("turns", "fix")[0]["files"] == [".env"]
    lab.git(repo, "gc", "-q", "--prune=now")
    lab.ccmux("reopen", "fix", "-d")
    lab.ccmux("rewind", "fix", "-y", "--", ".env")
    assert (played.worktree / ".env").read_text() == "mine\n"
    lab.ccmux("close", "fix", "-f")
    lab.ccmux("trash", "empty", "-y")
    assert not played.session.files.checkpoints.exists() and not lab.git(repo, "for-each-ref", "refs/ccmux")
