"""Judge one tool call. Whatever goes wrong, the answer is a denial."""

import json
import os
import sys

_PATH_KEYS = {"Write": "file_path", "Edit": "file_path", "NotebookEdit": "notebook_path"}


def main(policy_path: str) -> int:
    try:
        with open(policy_path, "rb") as file:
            worktree = json.load(file)["worktree"]
        call = json.load(sys.stdin.buffer)
        if key := _PATH_KEYS.get(call["tool_name"]):
            path = os.path.realpath(os.path.join(call["cwd"], call["tool_input"][key]))
            if not path.startswith(worktree + "/"):
                sys.stderr.write(f"ccmux guard: {path} is outside the worktree {worktree}\n")
                return 2
    except Exception as error:
        sys.stderr.write(f"ccmux guard: could not judge this call ({error!r})\n")
        return 2
    return 0
