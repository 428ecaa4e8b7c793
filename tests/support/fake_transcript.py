"""One generated transcript file, in the record shapes of Claude Code 2.0 to 2.1."""

import re

from tests.support.fake_text import encode

AGENT_MODEL = "claude-haiku-4-5-20251001"
PLAIN_COMMANDS = (
    "git status",
    "git diff --stat",
    "pytest -q tests/test_{a}.py",
    "npm run build 2>&1 | tail -40",
    "ls -la src/{a}",
    "rg -n '{a}' src",
    "go test ./{a}/...",
    "git add -A && git commit -m 'fix {a}'",
)
LONE_SURROGATE = re.compile("[\ud800-\udfff]")


def to_line(record):
    """Serialise as JavaScript does: raw UTF-8, only lone surrogates escaped."""
    text = encode(record) + "\n"
    try:
        return text.encode()
    except UnicodeEncodeError:
        return LONE_SURROGATE.sub(lambda m: f"\\u{ord(m[0]):04x}", text).encode()


class Transcript:
    """One .jsonl file: a session's own, or one of its subagents'."""

    def __init__(self, session, path, agent_id=None):
        self.session, self.path, self.agent_id = session, path, agent_id
        self.fake, self.rng, self.truth = session.fake, session.rng, session.truth
        self.lines, self.parent, self.context_tokens = [], None, 15_000
        self.model = AGENT_MODEL if agent_id else session.model

    def write(self, record):
        self.lines.append(to_line(record))
        self.session.size += len(self.lines[-1])

    def note(self, kind, **fields):
        self.write({"type": kind, **fields, "sessionId": self.session.id})

    def chain(self, body, **tail):
        """Write a record that is linked to the previous one."""
        s = self.session
        head = {"parentUuid": self.parent, "isSidechain": bool(self.agent_id)}
        if self.agent_id:
            head["agentId"] = self.agent_id
        self.parent = self.fake.uuid()
        body = {**body, "uuid": self.parent, "timestamp": s.tick(), **tail}
        record = {**head, **body, **s.context} if s.modern else {**head, **s.context, **body}
        self.write(record)
        return record

    def user(self, content, **tail):
        self.chain({"type": "user", "message": {"role": "user", "content": content}}, **tail)

    def assistant(self, blocks):
        """Write one API response as one record per block; only the last has the final count."""
        fake, s = self.fake, self.session
        fresh, output = fake.size(900, 1.1, 30_000), fake.size(220, 1.0, 8000) + 9
        write_1h = fresh if s.modern and not self.agent_id else 0
        tokens = (self.rng.randint(1, 12), output, self.context_tokens, fresh - write_1h, write_1h)
        self.context_tokens = 15_000 if self.context_tokens > 160_000 else self.context_tokens + fresh
        message_id, request_id = "msg_01" + fake.hex(22), "req_011" + fake.hex(21)
        for block in blocks:
            final = block is blocks[-1]
            usage = {
                "input_tokens": tokens[0],
                "cache_creation_input_tokens": fresh,
                "cache_read_input_tokens": tokens[2],
                "output_tokens": output if final or not s.partial_usage else 2,
                "service_tier": "standard",
                "cache_creation": {"ephemeral_1h_input_tokens": write_1h, "ephemeral_5m_input_tokens": tokens[3]},
            }
            if s.modern:
                usage |= {
                    "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0},
                    "inference_geo": "not_available",
                    "iterations": [],
                    "speed": "standard",
                }
            stop = ("tool_use" if block["type"] == "tool_use" else "end_turn") if final else None
            message = {
                "model": self.model,
                "id": message_id,
                "type": "message",
                "role": "assistant",
                "content": [block],
                "stop_reason": stop,
                "stop_sequence": None,
                "usage": usage,
            }
            record = self.chain({"message": message, "requestId": request_id, "type": "assistant"})
        self.truth.count_usage(s, self.model, record["timestamp"][:10], tokens)
        if self.agent_id and not s.modern:  # the parent repeats it, usage and all
            echo = {key: record[key] for key in ("type", "timestamp", "message", "requestId", "uuid")}
            s.main.chain({"type": "progress", "data": {"message": echo, "type": "agent_progress"}})

    def tool(self, name, tool_input, shown, structured):
        fake, call_id = self.fake, "toolu_01" + self.fake.hex(22)
        blocks = []
        if self.rng.random() < 0.4:
            blocks.append({"type": "thinking", "thinking": fake.prose(50), "signature": fake.b64(450)})
        if self.rng.random() < 0.4:
            blocks.append({"type": "text", "text": fake.prose(18)})
        self.assistant([*blocks, {"type": "tool_use", "id": call_id, "name": name, "input": tool_input}])
        if not self.session.modern:
            hook = {"type": "hook_progress", "hookEvent": "PostToolUse", "hookName": f"PostToolUse:{name}"}
            self.chain({"type": "progress", "data": hook, "toolUseID": call_id})
        elif self.rng.random() < 0.5:
            self.chain({"attachment": {"type": "todo_reminder", "text": fake.prose(30)}, "type": "attachment"})
        self.user([{"tool_use_id": call_id, "type": "tool_result", "content": shown}], toolUseResult=structured)

    def bash(self, command, output=""):
        result = {"stdout": output, "stderr": "", "interrupted": False, "isImage": False}
        self.tool("Bash", {"command": command, "description": self.fake.prose(4)}, output, result)

    def ordinary_step(self):
        fake, roll = self.fake, self.rng.random()
        path = f"{self.session.cwd}/src/{fake.word()}/{fake.word()}.py"
        if roll < 0.4:
            self.bash(self.rng.choice(PLAIN_COMMANDS).format(a=fake.word()), fake.code(10)[0])
        elif roll < 0.72:
            plain, numbered = fake.code(55)
            self.tool(
                "Read", {"file_path": path}, numbered, {"type": "text", "file": {"filePath": path, "content": plain}}
            )
        elif roll < 0.95:
            old, new = fake.code(5)[0], fake.code(7)[0]
            result = {"filePath": path, "oldString": old, "newString": new, "originalFile": fake.code(90)[0]}
            self.tool("Edit", {"file_path": path, "old_string": old, "new_string": new}, f"Updated {path}", result)
        elif roll < 0.9985:
            text = fake.code(40)[0]
            self.tool(
                "Write", {"file_path": path, "content": text}, f"Created {path}", {"type": "create", "content": text}
            )
        else:
            data = fake.b64(fake.size(90_000, 1.1, min(3_000_000, self.session.budget // 4)))
            image = {"type": "image", "source": {"type": "base64", "data": data, "media_type": "image/png"}}
            self.tool("Read", {"file_path": "/tmp/shot.png"}, [image], {"type": "image", "file": {"base64": data}})

    def save(self):
        self.session.save(self.path, b"".join(self.lines))
