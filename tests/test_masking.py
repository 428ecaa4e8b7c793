import base64
import hashlib
import json
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ccmux import masking
from ccmux.audit import prefilter
from tests.support.leaks import HEX, chars, github_token, private_key

TOKENS = [
    ("anthropic key", "sk-" + "ant-api03-" + chars(95)),
    ("openrouter key", "sk-" + "or-v1-" + chars(64, 0, HEX)),
    ("openai key", "sk-" + chars(48)),
    ("openai key", "sk-" + "proj-" + chars(40) + "_-" + chars(41)),
    ("aws key", "AK" + "IA" + chars(16, 0, string.ascii_uppercase)),
    ("github token", github_token()),
    ("github token", "github" + "_pat_" + chars(22) + "_" + chars(59)),
    ("gitlab token", "gl" + "pat-" + chars(20)),
    ("slack token", "xo" + "xb-" + chars(12, 0, string.digits) + "-" + chars(24)),
    ("slack webhook", "hooks.slack" + f".com/services/T{chars(8)}/B{chars(9)}/{chars(24)}"),
    ("google key", "AI" + "za" + chars(35)),
    ("google oauth secret", "GOC" + "SPX-" + chars(28)),
    ("google access token", "ya" + "29." + chars(90)),
    ("stripe key", "sk_" + "live_" + chars(24)),
    ("webhook secret", "wh" + "sec_" + chars(32)),
    ("npm token", "np" + "m_" + chars(36)),
    ("pypi token", "py" + "pi-AgE" + chars(120)),
    ("rubygems key", "ruby" + "gems_" + chars(48, 0, HEX)),
    ("huggingface token", "h" + "f_" + chars(34)),
    ("docker token", "dckr" + "_pat_" + chars(27)),
    ("sendgrid key", "S" + f"G.{chars(22)}.{chars(43)}"),
    ("digitalocean token", "dop" + "_v1_" + chars(64, 0, HEX)),
    ("shopify token", "shp" + "at_" + chars(32, 0, HEX)),
    ("groq key", "gs" + "k_" + chars(52)),
    ("xai key", "xa" + "i-" + chars(80)),
    ("linear key", "lin" + "_api_" + chars(40)),
    ("supabase key", "sb" + "p_" + chars(40, 0, HEX)),
    ("tailscale key", "ts" + "key-auth-" + chars(45)),
    ("vault token", "hv" + "s." + chars(24)),
    ("sentry token", "sntry" + "u_" + chars(64, 0, HEX)),
    ("grafana token", "gl" + f"sa_{chars(32)}_{chars(8, 0, HEX)}"),
    ("atlassian token", "ATA" + f"TT3{chars(170)}={chars(8, 0, HEX)}"),
    ("databricks token", "da" + "pi" + chars(32, 0, HEX)),
    ("notion token", "nt" + "n_" + chars(46)),
    ("postman key", "PM" + f"AK-{chars(24, 0, HEX)}-{chars(34, 0, HEX)}"),
    ("doppler token", "dp" + ".st.prd." + chars(43)),
    ("perplexity key", "pp" + "lx-" + chars(48)),
    ("replicate token", "r" + "8_" + chars(37)),
    ("discord webhook", "discord" + f".com/api/webhooks/{chars(18, 0, string.digits)}/{chars(68)}"),
    *(
        ("encoded private key", base64.b64encode(private_key(0, label)[0].replace("N  ", "N ").encode()).decode())
        for label in ("", "RSA", "EC", "OPENSSH")
    ),
    ("terraform token", chars(14) + ".atlas" + "v1." + chars(67)),
    ("entra id secret", chars(3) + "8Q" + "~" + chars(34)),
    ("telegram token", chars(10, 0, string.digits) + ":A" + "A" + chars(33)),
    ("maxmind key", f"{chars(6)}_{chars(29)}_m" + "mk"),
    ("teams webhook", "webhook.office" + f".com/webhookb2/{chars(36)}@{chars(36, 1)}/IncomingWebhook/{chars(32)}"),
    ("rpc url", "alchemy" + ".com/v2/" + chars(32)),
    ("age key", "AGE-SECRET" + "-KEY-1" + chars(58).upper()),
    ("jwt", "ey" + f"J{chars(33)}.ey" + f"J{chars(50)}.{chars(43)}"),
]
IN_CONTEXT = [
    ("aws secret key", "aws_secret_access_key = {}", chars(20) + "/" + chars(19)),
    ("aws secret key", '"SecretAccessKey": "{}",', chars(40)),
    ("aws secret key", "AWS_SECRET_ACCESS_KEY={}", f"/{chars(10)}/{chars(28)}"),
    ("aws secret key", "aws configure set aws_secret_access_key {}", chars(40)),
    ("django key", "SECRET_KEY={}", "k3v&q=(z8w$(m1x)#" + chars(33).lower()),
    ("django key", "  secret_key: {}", "django-insecure-^!k3" + chars(46).lower()),
    ("app password", 'SMTP_PASS="{}"', "qzvk xjwp hgfb mtzq"),
    ("seed phrase", 'WALLET_MNEMONIC="{}"', "oak river lamp seven tiger cloud maple stone under violin wheat zero"),
    ("registry login", '{{"ghcr.io": {{"auth": "{}"}}}}', chars(54) + "=="),
    ("netrc password", "machine api.host.io\n  login me@host.io\n  password {}", chars(14)),
    ("bearer token", "Authorization: Bearer {}", "12|" + chars(40)),
    ("password argument", "redis-cli -h cache -a {} ping", chars(14)),
    ("password assignment", "DB_PASS={}", "swordfish"),
    ("named credential", "Server=db;Uid=sa;Pwd={};", chars(12)),
    ("named credential", "SECRET_KEY_BASE={}", chars(128, 0, HEX)),
    ("named credential", "APP_KEY={}", f"base64:{chars(43)}="),
    ("named credential", "SECRET_KEY = '{}'", f"{chars(9)}(#&7^{chars(20)})!{chars(13)}"),
    ("named credential", "AWS_SESSION_TOKEN={}", chars(200) + "A" * 16 + chars(99)),
    ("named credential", "CREATE USER app WITH PASSWORD '{}';", chars(12)),
    ("password assignment", "CREATE USER app IDENTIFIED BY '{}';", chars(12)),
    ("named credential", "<password>{}</password>", chars(12)),
    ("named credential", '- name: DB_PASSWORD\n  value: "{}"', chars(12)),
    ("password assignment", "x://app:{}@db", "Password123!"),
    ("password assignment", "NEXT_PUBLIC_MAP_TOKEN={}", chars(30)),
    ("signed url", "https://a.blob.core.windows.net/b?sv=2022-11-02&sig={}&se=2027", chars(43) + "%3D"),
    ("webhook url", "ALERT_WEBHOOK_URL=https://chat.acme.io/{}", "hooks/" + chars(26)),
    ("wireguard key", "PrivateKey = {}", chars(43) + "="),
    ("azure storage key", "AccountName=a;AccountKey={};", chars(86) + "=="),
    ("url credentials", "redis://:{}@cache:6379", chars(9)),
    ("url credentials", "postgres://app:{}@db/app", "swordfish"),
    ("url credentials", "mysql://app:{}@db", "XXX" + chars(15)),
    ("bearer token", "curl -H 'Authorization: Bearer {}' x", chars(32, 0, HEX)),
    ("authorization header", '{{"Authorization": "Basic {}"}}', chars(26) + "=="),
    ("password argument", "curl -s -u admin:{} localhost", chars(10)),
    ("password argument", "mysql -u root -p{} app", chars(10)),
    ("password argument", "sshpass -p '{}' ssh box", "swordfish"),
    ("password argument", "echo '{}' | sudo -S ls", "swordfish"),
    ("password argument", "deploy --token {}", chars(20)),
    ("named credential", "DB_PASSWORD={}", chars(12)),
    ("password assignment", "PGPASSWORD={} psql", "swordfish"),
    ("password assignment", 'password: "{}"', "Correct-Horse-42"),
    ("named credential", "config['apiKey'] = '{}'", chars(32, 0, HEX)),
    ("named credential", "client_secret: {}", "größe" + chars(9) + "7"),
]
CASES = [(category, "{}", value) for category, value in TOKENS] + IN_CONTEXT
HARMLESS = [
    "AK" + "IAIOSFODNN7" + "EXAMPLE",
    "gh" + "p_" + "x" * 36,
    "sk-" + "ant-api03-your-key-goes-here-please",
    "task-" + chars(32, 0, HEX),
    "ey" + "JhbGciOiJIUzI1NiJ9.ey" + "JzdWIiOiIxMjM0NTY3ODkwIn0." + chars(43),
    chars(30) + "/AI" + "za" + chars(35) + "+" + chars(30),
    "postgres://app:${DB_PASSWORD}@localhost/app",
    "postgres://postgres:postgres@localhost/app",
    "https://user:password@host",
    "ssh://git@github.com:22/a/b@main",
    'password = os.environ["DB_PASSWORD"]',
    "password = self.config.password2",
    "token = getAccessToken()",
    "const apiKey = userSuppliedKey;",
    "secret: my_app_credentials",
    "API_KEY=<paste it>",
    "x://app:{password}@db x://app:<db-password>@db x://app:%(pw)s@db x://app:$DB_PASS2@db x://app:mysecretpassword@db",
    "DB_PASSWORD=YOUR_DB_PASSWORD\nDB_PASSWORD=${{ secrets.PW2 }}\npassword: '{{ vault_pw1 }}'",
    '{"password": "required"}',
    "max_token = 100000000",
    "password: must have more than",
    "Authorization: Bearer $GITHUB_ACCESS_TOKEN_FOR_CI",
    "gl" + "pat-PERSONAL_ACCESS_TOKEN",
    "xo" + "xb-bot-token-123",
    "Authorization: Bearer ACCESS_TOKEN_V2_VALUE",
    "docker://alpine:3.19.1@sha256:" + chars(64, 0, HEX),
    "http://localhost:3000?user=bob@corp.io",
    "postgres://myuser:mypass@localhost https://oauth2:ACCESS_TOKEN@gitlab.com",
    f'"NextToken": "{chars(60)}"',
    f"PUBLIC_KEY={chars(43)} STORAGE_KEY='app-state-2b' PWD=/home/dev/a1",
    "--- PASS: TestParse2x (0.00s)",
    """url = "?token="+encode(t1)+"&"; token = '[a-z0-9]+'""",
    f"MNEMONIC='{'test ' * 11}junk'",
    "mkdir -parents-of-it && docker run -u 1000:10000000 x",
    "a key file starts with -----BEGIN RSA PRIV" + "ATE KEY----- and so on",
]


def found(text):
    return [(secret.shape.category, secret.value) for secret in masking.find(text)]


def test_every_category_has_a_case():
    written_out = {shape.category for shape in masking.SHAPES if not shape.must_be_random}
    assert written_out == {"private key", *(case[0] for case in CASES)}


def test_every_prefix_of_the_providers_table_finds_a_random_token_and_no_name():
    for shape in (shape for shape in masking.SHAPES if shape.must_be_random):
        for prefix in shape.anchors:
            value = prefix + chars(220)
            assert found(f"use {value}.") == [(shape.category, value)]
            assert [secret.value for secret in prefilter.sift(f"use {value}.".encode()).secrets] == [value]
            assert not found(prefix + "_".join(["create_Reference2"] * 14))


@pytest.mark.parametrize(
    "password",
    [
        "TopSecret9vQ2mT",
        "MyPassword9vQ2m",
        "Ar8w{1nUy6Kq",
        "Ar8w{nUy6}Kq3z",
        "$Xk9mP2vL8q",
        "#Winter2031",
        "@dmin2031Zoo",
    ],
)
@pytest.mark.parametrize(
    "carrier", ["x://app:{}@db/a", "DB_PASSWORD={}", "DB_PASSWORD='{}' run", "mysql -p{} app", "  password: {}"]
)
def test_a_password_can_hold_any_word_or_sign(carrier, password):
    assert [value for _, value in found(carrier.format(password))] == [password]


@pytest.mark.parametrize("password", ["k3(Jd&9x;Qw)2m", "v7<Lq>0z,Bn|4", "Blue-Secret-Horse-42"])
def test_a_line_of_a_dotenv_is_a_password_to_its_end(password):
    assert found(json.dumps(f"A=1\r\nDB_PASSWORD={password}\r\nB=2")) == [("named credential", password)]


def test_a_value_that_only_starts_like_a_token_is_masked_to_its_end():
    value = "sk-" + chars(24) + "-" + chars(30)
    assert found(f"LLM_API_KEY={value}") == [("named credential", value)]
    assert found(f"https://x-access-token:{github_token()}@github.com") == [("github token", github_token())]


@pytest.mark.parametrize(
    "make",
    [
        lambda seed: "sk-" + "ant-api03-" + chars(93, seed) + "AA",
        lambda seed: "API_KEY=" + chars(42, seed) + "==",
        lambda seed: private_key(seed)[0],
    ],
)
def test_keys_of_one_kind_are_masked_differently(make):
    assert len({masking.find(make(seed))[0].masked for seed in range(100)}) == 100


@pytest.mark.parametrize(("category", "carrier", "value"), CASES, ids=[f"{case[0]} {case[1]}" for case in CASES])
def test_a_secret_is_found_however_often_it_was_escaped(category, carrier, value):
    text = f"first line\n{carrier.format(value)}\nlast line"
    for _ in range(3):
        assert found(text) == [(category, value)]
        assert [(secret.shape.category, secret.value) for secret in prefilter.sift(text.encode()).secrets] == found(
            text
        )
        assert value not in masking.mask(text)
        text = json.dumps(text, ensure_ascii=False)


@pytest.mark.parametrize("text", HARMLESS, ids=range(len(HARMLESS)))
def test_placeholders_examples_and_code_are_left_alone(text):
    assert masking.mask(text) == text
    assert found(json.dumps(text)) == []


@pytest.mark.parametrize("before", ["\x1b[31m", "\\u001b[0m", "%20", "\\t", "\\u003e", "TOKEN_", "日本"])
def test_an_escape_before_a_token_does_not_hide_it(before):
    assert found(before + github_token()) == [("github token", github_token())]
    assert [secret.value for secret in prefilter.sift(f"word{before}{github_token()}".encode()).secrets] == [
        github_token()
    ]


def test_the_secret_beside_an_aws_key_in_a_downloaded_table():
    key, secret = dict(TOKENS)["aws key"], chars(40)
    assert found(f"Access key ID,Secret access key\n{key},{secret}") == [("aws key", key), ("aws secret key", secret)]


@given(st.sampled_from(CASES), st.lists(st.integers(0, 80), min_size=1, max_size=4), st.booleans())
def test_colour_codes_anywhere_do_not_hide_a_secret_from_the_audit(case, places, is_json):
    category, carrier, value = case
    text = carrier.format(value)
    for place in sorted(places, reverse=True):
        text = f"{text[:place]}\x1b[01;31m\x1b[K{text[place:]}" if place <= len(carrier.format(value)) else text
    block = (json.dumps(text, ensure_ascii=False) if is_json else text).encode()
    [secret] = prefilter.sift(block).secrets
    assert (secret.shape.category, secret.value) == (category, value)
    assert b"".join(block[start:end] for start, end in secret.spans) == value.encode()


def test_the_masked_form_and_the_fingerprint():
    token = github_token()
    assert masking.mask(f"use {token}.") == f"use {token[:4]}…{token[-6:]} (40)."
    assert masking.mask("x://app:" + "swordfish@db") == "x://app:s… (9)@db"
    assert masking.fingerprint(token) == hashlib.sha256(token.encode()).hexdigest()[:12]


@pytest.mark.parametrize(
    "dress",
    [
        lambda lines: "\n".join(lines),
        lambda lines: "\r\n".join(f"    {line}" for line in lines),
        lambda lines: json.dumps(json.dumps("\n".join(lines))),
        lambda lines: json.dumps("\n".join(f"{number:6}\t{line}" for number, line in enumerate(lines, 98))),
        lambda lines: "\n".join(f"{number:6}→{line}" for number, line in enumerate(lines)),
        lambda lines: json.dumps([f"+{line}" for line in lines]),
        lambda lines: "\n".join(f"-{line}" for line in lines),
        lambda lines: "\n".join(f"deploy/certs.pem:{number}:{line}" for number, line in enumerate(lines)),
        lambda lines: " ".join(lines),
        lambda lines: "\n".join([lines[0], "Proc-Type: 4,ENCRYPTED", "DEK-Info: AES-128-CBC," + "A1" * 16, *lines[1:]]),
    ],
    ids=["plain", "yaml", "escaped twice", "numbered", "arrows", "patch", "removed", "grep", "echoed", "encrypted"],
)
def test_a_private_key_is_its_whole_body_in_any_dress(dress):
    pem, body = private_key()
    text = dress(pem.split("\n"))
    assert found(text) == [("private key", "".join(body))]
    assert not any(line in masking.mask(text) for line in body)


def test_a_private_key_that_was_cut_short_is_masked():
    pem, body = private_key()
    assert masking.mask(pem[:130]).endswith(f"[private key {masking.fingerprint(''.join(body)[:97])[:6]}] (97)")
    assert found(pem[:130])[0][1] == "".join(body)[:97]


@given(st.lists(st.sampled_from(CASES) | st.text(max_size=30), max_size=6))
def test_masking_hides_every_secret_and_is_done_in_one_pass(parts):
    text = " \n".join(part if isinstance(part, str) else part[1].format(part[2]) for part in parts)
    masked = masking.mask(text)
    assert not [part for part in parts if not isinstance(part, str) and part[2] in masked]
    assert masking.mask(masked) == masked


@pytest.mark.parametrize(
    "unit",
    [
        "eyJ",
        "-sk-",
        "token=a",
        "key= ",
        "KEY_",
        "A_KEY=x{",
        "TOKEN ",
        "token='(",
        "machine ",
        "://a:b@c",
        "-----BEGIN PRIV" + "ATE KEY-----",
    ],
)
def test_a_text_full_of_anchors_is_not_read_over_and_over(unit):
    text = unit * (100_000 // len(unit))
    assert masking.mask(text) == text
