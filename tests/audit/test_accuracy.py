"""The output of `cat .env` and its kin, with made-up values. The labels are model-labelled."""

import json
import re
import string

import pytest

from ccmux import masking
from ccmux.audit import report
from tests.support.leaks import ALNUM, HEX, Chat, chars

ALPHABETS = {"A": ALNUM, "h": HEX, "l": string.ascii_lowercase + string.digits, "d": string.digits}
ALPHABETS |= {"w": ALNUM + "_-", "b": ALNUM + "+/", "a": string.ascii_lowercase}
UUID = "{h8}-{h4}-4{h3}-a{h3}-{h12}"
# None has a prefix that gives it away. {A40} is 40 random characters of ALPHABETS["A"].
CREDENTIALS = f"""
    CLOUDFLARE_API_TOKEN={{w39}}x TWILIO_AUTH_TOKEN={{h32}} VERCEL_TOKEN={{A24}} DD_APP_KEY={{h40}} PLAID_SECRET={{h30}}
    MAILGUN_API_KEY=key-{{h32}} CO_API_KEY={{A40}} ELEVENLABS_API_KEY=sk_{{h48}} OKTA_API_TOKEN=00{{w39}}x
    SNYK_TOKEN={UUID} HEROKU_API_KEY={UUID} AIRTABLE_PAT=pat{{A14}}.{{h64}} MAILCHIMP_API_KEY={{h32}}-us12
    SEGMENT_WRITE_KEY={{A32}} FAL_KEY={{A24}}:{{h32}} CLERK_SECRET_KEY=sk_test_{{A42}} X_BEARER_TOKEN={
    "A" * 21
}{{A20}}%2B{{A60}} APIKEY={{l32}} API_KEY_MISTRAL={{A32}} OPENWEATHER_API_KEY2={{h32}}
    TF_TOKEN_app_acme_io={{A60}} LINKEDIN_CLIENT_SECRET={{A16}} NEXTAUTH_SECRET=x{{b42}}= SMTP_PASS={{A16}}
    CONVEX_DEPLOY_KEY=prod:calm-fox-123|{{A70}} VAULT_SECRET_ID={UUID} DISCORD_BOT_TOKEN={{A26}}.{{w6}}.{{w37}}x
    WALLET_PRIVATE_KEY=0x{{h64}} PAGERDUTY_ROUTING_KEY={{h32}} RESEND_API_KEY=re_{{A8}}_{{A24}}
    NEXT_PUBLIC_APP_SECRET={{A32}} ALGOLIA_ADMIN_KEY={{h32}}
    AIVEN_AUTH_TOKEN=x{{b371}} TWITTER_BEARER={{A90}} IMAGES_KEY={UUID}:{{h32}}
    OPENWEATHER_APPID={{h32}} WOLFRAM_APP_ID={{A16}} AGORA_APP_CERTIFICATE={{h32}} AIRBRAKE_PROJECT_KEY={{h32}}
    HONEYCOMB_WRITEKEY={{A22}} PUSHBULLETKEY={{A32}} IPINFO_TOKEN=a1{{h12}} LAUNCHDARKLY_SDK_KEY=sdk-{UUID}
""".split()
LOOK_ALIKES = f"""
    GIT_COMMIT={{h40}} CACHE_KEY=deps-{{h40}} GPG_KEY={{h40}} GPG_KEY_FINGERPRINT={{h40}} IDEMPOTENCY_KEY={UUID}
    WG_PUBLIC_KEY={{b43}}= STRIPE_PUBLISHABLE_KEY=pk_live_{{A99}} STRIPE_KEY=pk_live_{{A99}} POSTHOG_KEY=phc_{{A43}}
    RECAPTCHA_SITE_KEY=6L{{w38}} KMS_KEY_ID={UUID} MUX_TOKEN_ID={UUID} OAUTH_CLIENT_ID={{A32}} TOKEN_ADDRESS=0x{{h40}}
    USDC_TOKEN=0x{{h40}} COST_PER_TOKEN=1.125e-05 TOKENIZER=Qwen/Qwen2.5-Coder-32B-Instruct MAX_TOKENS=128000
    TOKEN_URL=https://auth.acme.io/oauth2/v2.0/token
    DB_SECRET=arn:aws:secretsmanager:us-east-1:{{d12}}:secret:db-x{{A9}} SECRET_KEY_FILE=/run/secrets/app_key_v2
    SSH_AUTH_SOCK=/tmp/ssh-{{A10}}/agent.4121 SSH_KEY=~/.ssh/id_ed25519
    GOOGLE_APPLICATION_CREDENTIALS=keys/acme-prod-{{h12}}.json API_KEY=your-api-key-here API_KEY=${{DATADOG_KEY_2}}
    VERCEL_TOKEN=op://Work/Vercel2/credential JWT_SECRET=changeme123 TLS_SECRET=web-tls-2031 API_KEY_SHA256={{h64}}
    NEXT_PAGE_TOKEN={{A60}} S3_KEY=uploads/{{h32}} API_KEY=encrypted:{{b90}} ADMIN_PASSWORD_HASH={{A60}} MONKEY={{A20}}
    SUPABASE_ANON_KEY=eyJ{{A33}}.eyJ{{A90}}.{{A43}} SECRET_NAME=prod/db-{{A6}} JWT_PRIVATE_KEY=certs/es256-p8.pem
    POSTGRES_PASSWORD=postgres REDIS_KEY=myapp:v2:sessions SORT_KEY=createdAt#userId2 AUTH=oauth2-pkce-s256
    STRIPE_PRICE_KEY=price_1{{A23}} AGORA_APP_ID={{h32}} TEAMS_APPID={UUID} PARTITIONKEY={{h32}} CERTIFICATE={{b90}}
""".split()
FORMS = {
    "env": "{name}={value}",
    "shell": 'export {name}="{value}"',
    "default": 'run "${{{name}:-{value}}}"',
    "json": '  "{name}": "{value}",',
    "camel": '{{"{camel}":"{value}"}}',
    "yaml": "  {lower}: {value}",
    "toml": "{lower} = '{value}'",
    "manifest": "    12\t- name: {name}\n    13\t  value: {value}",
    "task": '{{"name": "{name}", "value": "{value}"}}',
    "dockerfile": "ENV {name} {value}",
}


def written(lines, form):
    """The values, and the text that assigns them."""
    values, text = [], ""
    for seed, line in enumerate(lines):
        name, _, template = line.partition("=")
        name = name.upper() if form == "dockerfile" else name
        value = re.sub(r"\{(\w)(\d+)\}", lambda it, seed=seed: chars(int(it[2]), seed, ALPHABETS[it[1]]), template)
        first, *rest = name.lower().split("_")
        camel = first + "".join(map(str.title, rest))
        values.append(value)
        text += FORMS[form].format(name=name, lower=name.lower(), camel=camel, value=value) + "\n"
    return values, text


@pytest.mark.parametrize("form", FORMS)
def test_credentials_are_found_by_default_and_masked(lab, form):
    values, text = written(CREDENTIALS, form)
    Chat(lab).bash("cat .env", text)
    found = {secret.fingerprint for secret in report.make().narrowed("medium").secrets}
    assert [line for line, it in zip(CREDENTIALS, values, strict=True) if masking.fingerprint(it) not in found] == []
    assert [value for value in values if value[-12:] in masking.mask(text) + masking.mask(json.dumps(text))] == []
    assert not masking.find(masking.mask(text))


@pytest.mark.parametrize("form", FORMS)
def test_look_alikes_are_not_reported(lab, form):
    Chat(lab).bash("cat .env", written(LOOK_ALIKES, form)[1])
    assert [(secret.name, secret.masked) for secret in report.make().narrowed("medium").secrets] == []


def test_a_finding_names_its_variable(lab):
    Chat(lab).bash("cat .env", f"A=1\nTWILIO_AUTH_TOKEN={chars(32, 0, HEX)}\n")
    [secret] = lab.json("audit")["secrets"]
    assert (secret["name"], secret["rotate"]) == ("TWILIO_AUTH_TOKEN", "the service that issued TWILIO_AUTH_TOKEN")
    assert "TWILIO_AUTH_TOKEN" in lab.ccmux("audit").stdout
