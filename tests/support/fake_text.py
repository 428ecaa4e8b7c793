"""Seeded prose, code and secrets. A secret is random text joined to a prefix at run time, with no valid checksum."""

import base64
import itertools
import json
import string

ALNUM = string.ascii_letters + string.digits
WORDS = """the a to of and in is for that with it on this we should now please add fix test
run check update remove rename build file error user request response cache config session
token value index query table handler client server connection pool retry timeout parser
schema migration branch commit deploy upload queue worker event stream buffer path result
state model view route render layout button form field account invoice order payment report
password secret key auth login task disk risk café größe 日本語 naïve""".split()  # noqa: SIM905
CODE = (
    "def {a}_{b}(self, {c}, {d}=None):",
    '    {a} = self.{b}.get("{c}", {n})',
    "    if not {a} or len({b}) > {n}:",
    '        raise ValueError(f"bad {a}: {{{b}!r}}")',
    "    return [{a}.{b} for {a} in {c}_{d}]",
    "export const {a} = async ({b}: string) => await {c}.{d}({b});",
    "import {{ {a}, {b} }} from '../{c}/{d}';",
    "\tif err := {a}.{b}(ctx, {c}); err != nil {{",
    '\t\treturn fmt.Errorf("{a} {b}: %w", err)',
    "}}",
    "",
    "# {a} the {b} before {c}, see https://docs.example.com/{d}/{n}",
    "tests/test_{a}.py::test_{b}_{c} PASSED [ {n}%]",
    "src/{a}/{b}.ts:{n}:7: warning: '{c}' is never used",
    "{h} {a}: {b} {c} {d}",
    '  "{a}": {{"{b}": {n}, "{c}": "{d}"}},',
)
encode = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


class Faker:
    """Seeded text. Bulk text is sliced from pools, which keeps generation fast."""

    def __init__(self, rng, pool_lines):
        self.rng = rng
        syllables = [c + v for c in "bdfgklmnprstv" for v in "aeiou"]
        vocab = WORDS + ["".join(rng.choices(syllables, k=rng.randint(2, 4))) for _ in range(30_000)]
        zipf = list(itertools.accumulate(1 / (rank + 8) for rank in range(len(vocab))))
        self.words = rng.choices(vocab, cum_weights=zipf, k=pool_lines * 4)
        self.lines = [
            rng.choice(CODE).format(a=a, b=b, c=c, d=d, n=rng.randrange(100), h=self.hex(7))
            for a, b, c, d in zip(*[iter(self.words)] * 4, strict=True)
        ]
        self.numbered = [f"{i % 900 + 1:6}\t{line}" for i, line in enumerate(self.lines)]

    def size(self, median, sigma, limit):
        return max(1, min(limit, int(median * self.rng.lognormvariate(0, sigma))))

    def prose(self, median):
        count = self.size(median, 0.9, 1500)
        start = self.rng.randrange(len(self.words) - count)
        return " ".join(self.words[start : start + count]).capitalize() + "."

    def code(self, median):
        """Return the same lines twice: plain, and numbered as the Read tool shows them."""
        count = self.size(median, 1.2, 1800)
        start = self.rng.randrange(len(self.lines) - count)
        span = slice(start, start + count)
        return "\n".join(self.lines[span]), "\n".join(self.numbered[span])

    def word(self):
        return self.rng.choice(WORDS[20:-4])

    def hex(self, length):
        return f"{self.rng.getrandbits(4 * length):0{length}x}"

    def chars(self, length, alphabet=ALNUM):
        return "".join(self.rng.choices(alphabet, k=length))

    def b64(self, size):
        return base64.b64encode(self.rng.randbytes(size)).decode()

    def uuid(self):
        h = self.hex(30)
        return f"{h[:8]}-{h[8:12]}-4{h[12:15]}-a{h[15:18]}-{h[18:]}"

    def secret(self):
        """Return (kind, value, the text that carries it)."""
        c = self.chars
        prefixed = {
            "anthropic key": lambda: "-".join(["sk", "ant", "api03", c(93) + "AA"]),
            "openai key": lambda: "-".join(["sk", "proj", c(74) + "T3Blb" + "kFJ" + c(74)]),
            "aws key": lambda: "AK" + "IA" + c(16, string.ascii_uppercase + "234567"),
            "github token": lambda: "gh" + "p_" + c(36),
            "slack token": lambda: "-".join(["xo" + "xb", c(12, string.digits), c(12, string.digits), c(24)]),
            "google key": lambda: "AI" + "zaSy" + c(33),
            "stripe key": lambda: "_".join(["sk", "live", c(32)]),
            "gitlab token": lambda: "gl" + "pat-" + c(20),
            "npm token": lambda: "np" + "m_" + c(36),
            "huggingface token": lambda: "h" + "f_" + c(34, string.ascii_letters),
            "jwt": lambda: ".".join([self.jwt_part(alg="HS256"), self.jwt_part(sub=c(12)), c(43)]),
        }
        kind = self.rng.choice([*prefixed, "private key", "url credentials"])
        if kind == "private key":
            body, label = self.b64(48), "RSA PRIV" + "ATE KEY-----"
            rest = "\n".join(self.b64(48) for _ in range(12))
            return kind, body, f"-----BEGIN {label}\n{body}\n{rest}\n-----END {label}"
        if kind == "url credentials":
            value = c(18)
            return kind, value, f"DATABASE_URL=postgres://app:{value}@db.corp.invalid:5432/app"
        value = prefixed[kind]()
        # Alone on its line, a value follows the two characters \n in the raw JSON.
        return kind, value, self.rng.choice(["DEPLOY_CRED={}", 'cred: "{}"', "{}"]).format(value)

    @staticmethod
    def jwt_part(**claims):
        return base64.urlsafe_b64encode(encode(claims).encode()).decode().rstrip("=")

    def decoy(self):
        return self.rng.choice(
            [
                "AK" + "IA" + "IOSFODNN7" + "EXAMPLE",
                "gh" + "p_" + "x" * 36,
                "-".join(["sk", "ant", "api03", "your", "key", "goes", "here", "please"]),
                "task-" + self.hex(32),
                "postgres://app:${DB_PASSWORD}@localhost/app",
                'password = os.environ["DB_PASSWORD"]',
                "a key file starts with -----BEGIN RSA PRIV" + "ATE KEY----- and so on",
            ]
        )
