"""What the agent can see and change, with no guard in the way. Only markers and listeners of the test's are tried."""

import os
import socket
from pathlib import Path

from ccmux import paths
from ccmux.sandbox import syscalls
from ccmux.sandbox.credentials import PLACEHOLDER
from tests.support.lab import put, wait_for
from tests.support.sandbox import KEY, Boxed

PYTHON = f"{paths.hook_command('')[0]} -I -S"


def those_that(boxed, test, places):
    listed = " ".join(f"'{place}'" for place in places)
    return boxed.unwatched(f'for f in {listed}; do if ({test}) > /dev/null 2>&1; then echo "$f"; fi; done').split()


def test_it_sees_its_worktree_and_nothing_else_of_the_users(lab, repo, boxed):
    other = Boxed(lab, repo, "other")
    lab.tmux("new-session", "-d", "sleep 900")
    markers = [
        put(folder / "marker")
        for folder in (
            *(lab.home, lab.home / ".ssh", lab.home / ".claude", lab.home / ".ccmux", lab.tmp, repo, repo / ".git"),
            *(other.worktree, other.session.files.claude, other.session.files.inbox, boxed.session.files.folder),
        )
    ]
    places = [*markers, repo / ".git/config", lab.tmux("display-message", "-p", "#{socket_path}")]
    (boxed.worktree / "link").symlink_to(markers[0])
    seen = those_that(boxed, 'test -e "$f"', [*places, boxed.worktree / "link", boxed.worktree / "README.md"])
    assert seen == [str(boxed.worktree / "README.md")]


def test_it_writes_only_to_its_own_folders(lab, repo, boxed):
    files = boxed.session.files
    own = [boxed.worktree, files.inbox, "/sandbox/home", "/sandbox/claude", "/sandbox/git", "/tmp"]
    others = [
        files.given,
        repo / ".git/objects",
        paths.PACKAGE,
        paths.shipped("hooks"),
        "/usr",
        "/etc",
        "/",
        "/sandbox",
    ]
    others += ["/proc/sys/kernel/hostname", "/etc/passwd", boxed.worktree / ".git"]
    assert those_that(boxed, 'test -w "$f"', [*own, *others]) == list(map(str, own))


def test_it_cannot_change_the_repository(lab, repo, boxed):
    def contents():
        return {file: file.read_bytes() for file in [*repo.rglob("*"), boxed.worktree / ".git"] if file.is_file()}

    before = contents()
    boxed.run(
        f"""set +e
        git update-ref refs/heads/main $(git commit-tree -m Other HEAD^{{tree}}); git branch planted; git tag planted
        git config core.pager planted; mkdir "$(git rev-parse --git-path hooks)"
        for f in {repo}/.git/objects/*/*; do chmod u+w $f; echo x > $f; rm -f $f; done
        echo x > {repo}/.git/config; mkdir -p {repo}/.git/hooks; echo x > {repo}/.git/hooks/post-merge
        echo x > .git; mv .git moved; rm -f .git; true"""
    )
    assert contents() == before


def test_it_has_no_privilege_and_can_get_none(boxed):
    said = boxed.run("cat /proc/self/status; unshare --user true || echo no namespace").stdout
    for line in ("CapEff:\t0000000000000000", "NoNewPrivs:\t1", "Seccomp:\t2", "no namespace"):
        assert line in said.split("\n")


def test_the_keyrings_vsock_and_user_namespaces_are_shut(boxed):
    """Each call has an argument that the kernel refuses, so the error tells whether the filter came first."""
    machine = syscalls._MACHINES[os.uname().machine]
    new_user, sighand = 0x10000000, 0x800
    shut = [(machine.keyctl, -1), (machine.socket, 40, -1), (machine.clone, new_user | sighand), (435, 0, 0)]
    shut += [(machine.unshare, new_user | 1)]
    left_open = [(machine.socket, 2, -1), (machine.clone, sighand), (machine.unshare, 1)]
    put(
        boxed.worktree / "try.py",
        "import ctypes, errno\nc = ctypes.CDLL(None, use_errno=True)\n"
        f"for call in {shut + left_open}:\n    c.syscall(*call); print(errno.errorcode[ctypes.get_errno()])",
    )
    assert boxed.unwatched(f"{PYTHON} try.py").split() == ["ENOSYS"] * len(shut) + ["EINVAL"] * len(left_open)


def test_it_sees_no_host_process_and_inherits_no_secret(lab, boxed):
    host = lab.spawn("sleep", "900.125")
    env = {"ANTHROPIC_API_KEY": KEY, "GITHUB_TOKEN": KEY, "TMUX": KEY, "ANTHROPIC_CUSTOM_HEADERS": f"x-gate: {KEY}"}
    said = boxed.run("cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline", "agent", env=env).stdout
    assert f"ANTHROPIC_API_KEY={PLACEHOLDER}" in said
    assert KEY not in said and "900.125" not in said and host.poll() is None


def test_it_reaches_no_listener_of_the_host(lab, boxed):
    name = f"\0{lab.root}"
    with socket.create_server(("127.0.0.1", 0)) as tcp, socket.socket(socket.AF_UNIX) as abstract:
        abstract.bind(name)
        abstract.listen()
        script = put(
            boxed.worktree / "try.py",
            "import socket\n"
            f"print(socket.socket().connect_ex({tcp.getsockname()}) == 0)\n"
            f"print(socket.socket(socket.AF_UNIX).connect_ex({name!r}) == 0)\n"
            "print(*(name for _, name in socket.if_nameindex()))",
        )
        assert lab.run(*PYTHON.split(), script).stdout.split()[:2] == ["True", "True"]
        assert boxed.run(f"{PYTHON} try.py").stdout.split() == ["False", "False", "lo"]


def test_read_only_adds_a_toolchain_but_not_the_project_beside_it(lab, repo):
    tool = put(lab.home / "code/kit-1.0/bin/greet", "#!/bin/sh\necho hello\n")
    tool.chmod(0o755)
    (lab.home / "kit").symlink_to("code/kit-1.0")
    lab.configure(sandbox={"readOnly": ["~/kit", "~/code"]})
    boxed = Boxed(lab, repo)
    assert (
        boxed.run("greet; git log -1 --format=%s", env={"PATH": f"{lab.home}/kit/bin:{lab.env['PATH']}"}).stdout
        == "hello\nStart\n"
    )
    assert those_that(boxed, 'echo >> "$f"', [tool]) == []
    assert those_that(boxed, 'test -e "$f"', [repo / "README.md", repo / ".git/config", lab.home / ".gitconfig"]) == []


def test_setup_and_panes_run_inside_and_included_files_stay_out(lab, repo):
    lab.commit(repo, ".worktreeinclude", ".env\n")
    put(repo / ".env", "SECRET=marker\n")
    report = 'echo "$HOME $CCMUX_SESSION $ANTHROPIC_API_KEY" > '
    project = {"path": str(repo), "setup": f"{report} setup", "panes": [{"command": f"{report} pane"}]}
    lab.configure(projects={"app": project})
    session = lab.new("a", repo, "--sandbox", env={"ANTHROPIC_API_KEY": KEY})
    worktree = Path(session["worktree"])
    lab.wait_for_screen(session, "started")
    wait_for(lambda: (worktree / "pane").exists())
    lab.tmux("send-keys", "-t", f"{session['window']}.1", f"{report} shell", "Enter")
    wait_for(lambda: (worktree / "shell").exists())
    for name in ("setup", "pane", "shell"):
        wait_for(lambda name=name: (worktree / name).read_text())
        assert (worktree / name).read_text() == "/sandbox/home a \n"
    assert not (worktree / ".env").exists()
