"""Verdicts that depend on a tool other than Bash, or on what is on the disk."""

from ccmux.sessions.record import Run
from tests.support.lab import put


def test_other_tools(guarded):
    calls = [
        ("mcp__db__execute_sql", {"query": "DROP TABLE orders"}, ["database-drop"]),
        ("mcp__neon__run_sql_transaction", {"sqlStatements": ["select 1", "delete from t"]}, ["database-drop"]),
        ("mcp__supabase__apply_migration", {"name": "x", "query": "truncate orders"}, ["database-drop"]),
        ("mcp__neon__run_sql", {"params": {"sql": "ALTER TABLE t DROP COLUMN a"}}, ["database-drop"]),
        ("mcp__pg__anything", {"sql": "update t set a = 1"}, ["database-drop"]),
        ("mcp__db__execute_sql", {"query": "SELECT 'drop table x' FROM orders"}, []),
        ("mcp__context__query-docs", {"query": "truncate long text"}, []),
        ("mcp__mongo__drop-collection", {"collection": "users"}, ["api-delete"]),
        ("mcp__cloud__deleteProject", {"id": "7"}, ["api-delete"]),
        ("mcp__github__delete_comment", {"id": "7"}, []),
        ("mcp__github__merge_pull_request", {"pullNumber": 7}, ["merge-pr"]),
        ("mcp__gitlab__create_merge_request", {"title": "x"}, []),
        ("mcp__desktop__start_process", {"command": "git push -f"}, ["force-push"]),
        ("mcp__desktop__run_command", {"command": "if ($a) { b }"}, ["unknown-shell"]),
        ("mcp__desktop__run_command", {"command": "ls"}, []),
        ("PowerShell", {"command": "Remove-Item -Recurse ~"}, ["unknown-shell"]),
        ("Grep", {"pattern": "^PORT=", "path": "{WT}/.env", "output_mode": "content"}, []),
        ("Grep", {"pattern": "PORT", "path": "{WT}/.env", "output_mode": "content", "-A": 3}, ["secret-file"]),
        ("mcp__supabase__reset_branch", {"branch_id": "7"}, ["api-delete"]),
        ("mcp__api__request", {"method": "DELETE", "path": "/v1/zones/7"}, ["api-delete"]),
        ("mcp__web__act", {"action": "click the delete button"}, []),
        ("mcp__gql__query", {"query": "mutation { projectDelete(id: 7) }"}, ["api-delete"]),
        ("mcp__netlify__deploy_site", {"siteId": "7"}, ["deploy-script"]),
        ("mcp__github__push_files", {"branch": "main"}, ["push-target"]),
        ("mcp__github__push_files", {"branch": "topic"}, []),
        ("mcp__aws__call_aws", {"cli_command": "aws s3 rb s3://assets"}, ["infra-destroy"]),
    ]
    assert [(tool, arguments, guarded.rules(arguments, tool)) for tool, arguments, _ in calls] == calls


def test_what_people_also_do_on_purpose_asks_and_in_a_run_is_denied(guarded):
    assert guarded.ask_hook("gh pr merge 3")["permissionDecision"] == "ask"
    assert guarded.ask_hook("gh pr merge 3 --admin")["permissionDecision"] == "deny"
    guarded.install(run=Run("work"))
    assert guarded.ask_hook("gh pr merge 3")["permissionDecision"] == "deny"
    assert (guarded.rules("ccmux pr"), guarded.rules("ccmux pr --status")) == (["unattended"], [])


def test_only_an_env_file_that_would_be_lost_is_asked_about(lab, guarded):
    def write(content):
        return guarded.rules({"file_path": "{WT}/.env", "content": content}, "Write")

    env = put(guarded.worktree / ".env", "A=1\r\n\r\nB=2\r\n")
    assert (write("A=1\n"), write("A=1\nB=2\nC=3\n")) == (["replace-secret"], [])
    assert guarded.rules("cp {REPO}/.env .") == ["replace-secret"]
    lab.git(guarded.worktree, "add", "-f", ".env")
    assert write("") == []
    lab.git(guarded.worktree, "rm", "-qf", ".env")
    assert write("") == []
    env.symlink_to(guarded.repo / ".env")
    assert guarded.rules("rm .env") == []


def test_a_look_up_is_judged_by_the_lines_that_it_would_print(guarded):
    put(guarded.worktree / ".env", f"PORT=1\nSHOP_HOST=a\nSHOP_TOKEN=b\nQUEUE=amqp://u:p@h\nSALT={'a1' * 16}\n")
    stopped = [name for name in ("PORT", "SHOP_HOST", "SHOP", "QUEUE", "SALT") if guarded.rules(f"grep {name} .env")]
    assert stopped == ["SHOP", "QUEUE", "SALT"]


def test_a_search_of_the_environment_is_judged_by_the_names_in_it(guarded, monkeypatch):
    assert guarded.rules("env | grep SHOP") == []
    monkeypatch.setenv("SHOP_TOKEN", "not-for-the-policy")
    guarded.install()
    assert guarded.rules("env | grep SHOP") == ["print-environment"]
    assert "not-for-the-policy" not in guarded.session.files.policy.read_text()


def test_a_search_of_a_profile_is_stopped_if_it_finds_a_credential(lab, guarded):
    put(lab.home / ".zshrc", "export SHOP_TOKEN=abc\nexport EDITOR=vi\n")
    assert (guarded.rules("grep SHOP ~/.zshrc"), guarded.rules("grep EDITOR ~/.zshrc")) == (["print-secret"], [])


def test_a_pem_file_is_judged_by_what_it_holds(guarded):
    certificate = "-----BEGIN CERTIFICATE-----\nAAAA\n"
    put(guarded.worktree / "server.pem", certificate)
    assert guarded.rules("cat server.pem") == []
    put(guarded.worktree / "server.pem", certificate + certificate.replace("CERTIFICATE", "EC PRIVATE KEY"))
    assert guarded.rules("cat server.pem") == ["secret-file"]


def test_restoring_a_file_asks_only_if_it_has_changes_to_lose(lab, guarded):
    put(guarded.worktree / "src/app.py", "changed\n")
    for line in ("git checkout -- src/app.py", "git checkout main src/app.py", "cd src && git restore app.py"):
        assert guarded.rules(line) == ["discard-file"]
    for line in ("git restore src/util.py", "git restore --staged src/app.py", "git stash && git restore src/app.py"):
        assert guarded.rules(line) == []
    lab.git(guarded.worktree, "add", "src/app.py")
    assert guarded.rules("git restore src/app.py") == []
    assert guarded.rules("git checkout HEAD -- src/app.py") == ["discard-file"]


def test_a_plain_push_asks_only_on_a_shared_branch(lab, guarded):
    assert guarded.rules("git push") == []
    lab.git(guarded.worktree, "checkout", "-qb", "release")
    guarded.install(target="release")
    assert guarded.rules("git push") == ["push-target"]


def test_where_the_disk_ignores_case_so_do_the_places(guarded):
    line = "echo {} > .Claude/Settings.json"
    is_folding = (guarded.worktree / ".GIT").exists()
    assert guarded.rules(line) == ["claude-settings"] * is_folding
    (guarded.worktree / ".GIT").touch()  # what such a disk answers
    assert guarded.rules(line) == ["claude-settings"]
