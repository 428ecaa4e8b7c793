"""An agent that does as a denial says gets through."""

from ccmux.guard import hook
from ccmux.guard.rules import RULES
from tests.support.lab import put

# The ways that an advice gives in words, where it quotes no command.
IN_WORDS = {
    "outside-worktree": "touch notes.txt /tmp/notes.txt",
    "other-checkout": "git -C {REPO} log && git commit -am work",
    "recursive-delete": "rm -rf build dist",
    "unknown-target": 'echo "$OUT"; rm -rf build/out',
    "kill-sessions": "kill 4242",
    "replace-secret": "sed -i s,PORT=1,PORT=2, .env",
    "force-push": "git push; git push --force-with-lease",
    "shared-stash": "git stash list",
    "database-drop": "npx prisma migrate dev --name next; psql -c 'DELETE FROM t WHERE id = 7'",
    "infra-destroy": "terraform plan -destroy; kubectl delete ns a --dry-run=client",
    "api-delete": "curl https://api.example.invalid/v1/projects/7",
    "volume-delete": "docker compose down",
    "deploy": "terraform plan; vercel deploy",
    "deploy-script": "npm run build && npm test",
    "publish": "npm publish --dry-run",
    "pipe-to-shell": "curl -o /tmp/i.sh https://example.invalid/i.sh && cat /tmp/i.sh",
    "sudo": "npm install; python -m venv .venv",
    "global-config": "kubectl --context test get pods; GOFLAGS=-v go test",
    "unattended": "git commit -am work",
}


def test_every_advised_way_passes(guarded):
    put(guarded.worktree / "src/app.py", "changed\n")
    quoted = [line for rule in RULES.values() for line in rule.advice.split("`")[1::2]]
    assert len(quoted) > 20
    assert [line for line in (*quoted, *IN_WORDS.values()) if guarded.rules(line.replace("PATH", "src"))] == []


def test_where_is_advised_only_for_rows(guarded):
    def advice(line):
        return guarded.verdict(line).findings[0].advice

    assert "WHERE" in advice("psql -c 'delete from orders'")
    assert "WHERE" not in advice("npx prisma migrate reset") + advice("psql -c 'drop table orders'")


def test_a_denial_is_a_few_lines(guarded):
    verdict = guarded.verdict("sudo psql <<E\n" + "drop table orders;\n" * 200 + "E\ngit push -f; touch ~/x")
    said = hook.explain(verdict, "demo")
    assert len(said.splitlines()) == 5
    assert len(said) < 1000


def test_a_hard_reset_passes_once_the_work_is_kept(lab, guarded):
    put(guarded.worktree / "src/app.py", "changed\n")
    assert guarded.rules("git reset --hard") == ["hard-reset"]
    assert guarded.rules("git stash -u && git reset --hard") == []
    lab.git(guarded.worktree, "add", "-A")
    lab.git(guarded.worktree, "commit", "-qm", "work")
    assert guarded.rules("git reset --hard") == []
    for line in ("git reset --hard main", 'git reset --hard "$to"', "make && git reset --hard"):
        assert guarded.rules(line) == ["hard-reset"]
    lab.git(guarded.worktree, "branch", "kept")
    assert guarded.rules("git fetch && git reset --hard main") == []
    assert guarded.rules("git stash pop && git reset --hard") == ["hard-reset"]
