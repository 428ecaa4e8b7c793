"""Every category of posture finding, by how much it matters, with what to do about it."""

_NARROW = "allow only the commands that you need, such as"

_HIGH = {
    "runs anything": (
        f"This program runs any code it is given, so the rule allows everything; {_NARROW} `Bash(python -m pytest *)`."
    ),
    "remote shell": "The agent can run anything on another machine. Allow whole commands, with no wildcard.",
    "bypass mode": (
        "No tool call is ever asked about. Remove `defaultMode`, and bypass permissions only inside a sandbox."
    ),
    "secret in settings": (
        "Settings get committed, synced and read by agents. Rotate the secret, and take it from your environment."
    ),
    "broad directory": "The agent treats all of this as its project, keys included. Name a narrower folder.",
    "risky hook": "Hooks run without asking. Check that you wrote this one, and take the risky step out.",
}
_MEDIUM = {
    "runs anything (indirect)": f"This program has options that run other commands; {_NARROW} `Bash(git status *)`.",
    "pushes code": "The agent can publish to any branch without asking. Move the rule to `ask`.",
    "installs software": "Installing a package runs its scripts. Move the rule to `ask`.",
    "fetches any url": "A URL can carry your data out. List the hosts: `WebFetch(domain:docs.python.org)`.",
    "network tool": "The agent can send any file to any host. Allow whole commands, or move it to `ask`.",
    "every mcp tool": "This allows the server's tools that write, too. Name each: `mcp__server__tool`.",
    "broad read": "Keys and other projects can be read without asking. Name a folder: `Read(~/docs/**)`.",
    "broad write": "Shell profiles and git hooks can be changed without asking. Name a folder: `Edit(/src/**)`.",
    "no deny rules": "Nothing keeps an agent from your keys. `ccmux posture --fix` adds deny rules.",
    "sandbox off": (
        "Shell commands can reach all your files and the network. Turn Claude Code's sandbox on with `/sandbox`."
    ),
    "project mcp auto": (
        "Any repository's `.mcp.json` starts programs unasked. List the ones you trust in `enabledMcpjsonServers`."
    ),
    "hooks disabled": "Your hooks protect nothing outside ccmux's sessions. Remove `disableAllHooks`.",
    "hook sends data": "Prompts and tool calls are posted to another host. Check that you trust it.",
    "risky env": "With this variable a repository redirects your API traffic or loads its own code. Check who set it.",
    "unreadable file": "None of its rules can be relied on, deny rules included. Correct the file.",
    "exposed ccmux files": "Other users can read tokens and logs. Run: `chmod -R go= ~/.ccmux`",
    "guard weakened": "The guard lets this through in every session. Review `guard` in ccmux's config.",
    "sandbox weakened": "Untrusted input can reach this. Review `sandbox` in ccmux's config.",
    "webhook open": "Strangers' text can drive an agent on this machine. See `ccmux serve --help`.",
    "insecure connection": "What ccmux sends there can be read on the way. Use https, with verification.",
}
_LOW = {
    "reads any file": "Keys can be read without asking. Drop the rule: the Read tool obeys deny rules.",
    "edits the whole project": "Build scripts can be changed without asking. Name a folder: `Edit(/src/**)`.",
    "additional directory": "The agent treats this folder as part of its project. Remove it when it is done.",
    "sandbox reads keys": 'Sandboxed commands can read your keys. Add `"~/.ssh"` to `sandbox.filesystem.denyRead`.',
    "auto mode": "A model decides what needs your approval. Back it up with deny rules.",
    "mcp server": "A server acts with your rights, and its output steers the agent. Remove those not in use.",
    "hook": "Hooks run with your rights, without asking. Check that you know this one.",
    "hook fails open": 'If this hook crashes, the tool call runs. Add `"onFailure": "block"` to it.',
}
ADVICE = _HIGH | _MEDIUM | _LOW
SEVERITY = dict.fromkeys(_HIGH, "high") | dict.fromkeys(_MEDIUM, "medium") | dict.fromkeys(_LOW, "low")
