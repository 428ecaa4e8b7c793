"""Which files and variables hold credentials, going by their names."""

import os

from ccmux.guard.shell import globs
from ccmux.guard.shell.values import SOME_NAME, is_within

# Below the home. Everything in a folder counts.
_IN_HOME = """
    .ssh .aws .gnupg .azure .kube/config .docker/config.json .npmrc .yarnrc.yml .password-store .oci .m2/settings.xml
    .config/gh/hosts.yml .config/hub .config/glab-cli .config/gcloud .config/op .config/doctl .config/rclone
    .config/sops/age .config/git/credentials .config/containers/auth.json .config/stripe .fly/config.yml
    .cargo/credentials .cargo/credentials.toml .gem/credentials .gradle/gradle.properties .composer/auth.json
    .terraformrc .terraform.d/credentials.tfrc.json .pulumi/credentials.json .cache/huggingface/token
    .huggingface/token .databrickscfg .codex/auth.json .ccmux/config.json .local/share/keyrings Library/Keychains
"""
_SETTINGS_IN_HOME = """
    .ssh/config .ssh/known_hosts .ssh/authorized_keys .ssh/allowed_signers .aws/config .aws/cli/alias .azure/config
    .gnupg/pubring. .gnupg/sshcontrol .oci/config .config/gcloud/active_config .config/gcloud/configurations
    .config/glab-cli/aliases.yml .password-store/.gpg-id
"""
_PUBLIC_ENDS = (".pub", ".crt", ".cer", ".csr", ".md")
_SYSTEM = ("/etc/shadow", "/etc/gshadow", "/etc/ssl/private", "/run/secrets", "/var/run/secrets")
_NAMES = """
    .env .flaskenv .dev.vars .netrc _netrc .pgpass .my.cnf .pypirc .git-credentials .htpasswd .vault-token .s3cfg .boto
    .credentials.json credentials.json credentials.yml credentials.yaml credentials.toml credentials.csv .secrets
    secrets.json secrets.yml secrets.yaml secrets.toml application_default_credentials.json kubeconfig
"""
_STARTS = (".env.", ".env-", ".env_")
_KEY_STARTS = ("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")
_JSON_STARTS = ("service-account", "service_account", "serviceaccount", "client_secret")
_ENDS = (".env", ".pem", ".key", ".p12", ".pfx", ".p8", ".ppk", ".jks", ".keystore", ".kdbx", ".tfstate", "_key")
# A name with one of these words is a pattern to copy, a public part, or source code.
_HARMLESS_WORDS = """
    example examples sample template tmpl tpl dist defaults schema pub public md ts js mjs py go rb rs sh
"""
_SOURCE_ENDS = (".c", ".h", ".cpp", ".cs", ".java", ".kt", ".jsx", ".tsx")
_HARMLESS_FOLDERS = ("/.github/workflows/", "/locales/", "/i18n/")
_CERTIFICATES = "cert certs certificate cacert ca rootca chain fullchain crt csr pubkey dhparam dhparams"
_SAMPLES = (".env", ".env.local", ".netrc", "id_rsa", "id_ed25519")
_MAX_CERTIFICATES = 1_000_000

# The last word of a variable that holds a credential, and the first of a URL that has a password in it.
_SECRET_ENDS = ("KEY", "TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "CREDENTIALS", "CONNECTION_STRING")
_SECRET_WORDS = ("PASS", "PWD", "PAT", "AUTH", "DSN", "KEYS", "TOKENS", "SECRETS")
_DATABASES = ("DATABASE", "DB", "POSTGRES", "POSTGRESQL", "PG", "MYSQL", "MONGO", "MONGODB", "REDIS", "AMQP", "WEBHOOK")
_NO_SECRETS = "PUBLIC PUBLISHABLE CACHE SORT PRIMARY PARTITION ISSUE OBJECT FIRST SECOND APPLICATION MAX"
# A search of variables for one of these is likely to find a credential.
_HINTS = """
    key token secret pass credential auth private dsn database_url api aws azure anthropic openai gemini claude github
    gitlab stripe slack jira atlassian twilio sendgrid supabase cloudflare
"""

_HOME_PLACES = tuple(_IN_HOME.lower().split())
_HARMLESS_IN_HOME = tuple(_SETTINGS_IN_HOME.split())
_CERTIFICATE_WORDS = frozenset(_CERTIFICATES.split())
_SECRET_NAMES = frozenset(_NAMES.split())
_HARMLESS = frozenset(_HARMLESS_WORDS.split())


def is_secret(path: str, home: str) -> bool:
    """`path` is absolute and normal. It may be a folder, or end in a pattern."""
    return is_users_secret(path, home) or has_secret_name(path)


def is_users_secret(path: str, home: str) -> bool:
    """One of the user's own, as against a project's."""
    if (path.startswith("/proc/") and path.endswith("/environ")) or any(is_within(path, place) for place in _SYSTEM):
        return True
    inner = path.lower().removeprefix(home.lower() + "/")  # the disk may ignore case
    if inner[:1] == "/" or inner.endswith(_PUBLIC_ENDS) or inner.startswith(_HARMLESS_IN_HOME):
        return False
    if inner.startswith((".gnupg/", ".ssh/")) and inner.endswith((".conf", ".config")):
        return False
    return inner.startswith(_HOME_PLACES) and any(is_within(inner, place) for place in _HOME_PLACES)


def content_of(path: str, limit: int) -> bytes | None:
    """Its start. Empty if it is no file, and None if it can't be read."""
    if not os.path.isfile(path):
        return b""
    try:
        with open(path, "rb") as file:
            return file.read(limit)
    except OSError:
        return None


def holds_only_certificates(path: str) -> bool:
    content = (path.endswith(".pem") and content_of(path, _MAX_CERTIFICATES)) or b""
    return b"-----BEGIN " in content and b"PRIVATE KEY" not in content and len(content) < _MAX_CERTIFICATES


def is_secret_variable(name: str) -> bool:
    words = name.split("_")
    if not name.isupper() or name in ("KEY", "PWD", "PASS", "S3_KEY", "SSH_KEY") or {*words} & {*_NO_SECRETS.split()}:
        return False
    if words[-1] in ("URL", "URI"):
        return any(word in _DATABASES for word in words)
    return name.endswith(_SECRET_ENDS) or words[-1] in _SECRET_WORDS or "SECRET_KEY" in name or "ACCESS_KEY_ID" in name


def hints_at_secret(text: str) -> bool:
    """Whether a search for this part of a name would find a credential. A whole name speaks for itself."""
    name = text.upper().rstrip("=")
    if "_" in name.strip("_") and name.rpartition("_")[2] not in ("", "API", "ACCESS", "CLIENT", "PRIVATE", "SERVICE"):
        return is_secret_variable(name)
    return "PUBLIC" not in name and any(hint in name.lower() for hint in _HINTS.split())


def has_secret_name(path: str) -> bool:
    name = os.path.basename(path).lower().replace(SOME_NAME, "*")
    words = name.replace("-", ".").replace("_", ".").split(".")
    if _HARMLESS.intersection(words) or (_CERTIFICATE_WORDS.intersection(words) and "key" not in words):
        return False
    if name.endswith(_SOURCE_ENDS) or (name[:1] != "." and any(folder in path for folder in _HARMLESS_FOLDERS)):
        return False
    if name in _SECRET_NAMES or name.startswith(_STARTS + _KEY_STARTS) or path.endswith("/.aws/credentials"):
        return True
    if name.endswith(_ENDS):
        return not name.endswith("_key") or name.startswith("ssh_host_")
    if name.startswith(_JSON_STARTS):
        return name.endswith(".json")
    return len(name.partition("*")[0]) > 2 and any(globs.matches(sample, name) for sample in _SAMPLES)
