import sys

SCRIPT = """
import sys
from pathlib import Path
from ccmux.system.git import Git

assert Git(Path.cwd()).current_branch() == "main"
assert "configparser" not in sys.modules, "GitPython's object model was loaded"
import git

print(git.Repo().active_branch, git.exc.GitError.__name__)
"""


def test_gitpython_is_loaded_in_part_and_is_whole_for_whoever_imports_it_next(lab, repo):
    assert lab.run(sys.executable, "-c", SCRIPT, cwd=repo).stdout == "main GitError\n"
