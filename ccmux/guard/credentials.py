"""Which files hold credentials, going by their names."""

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
_HARMLESS_IN_HOME = (".ssh/config", ".ssh/known_hosts", ".ssh/authorized_keys", ".aws/config")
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
_CERTIFICATE_WORDS = frozenset(("cert", "certs", "certificate", "cacert", "ca", "chain", "fullchain", "crt", "csr"))
_SAMPLES = (".env", ".env.local", ".netrc", "id_rsa", "id_ed25519")

_HOME_PLACES = tuple(_IN_HOME.split())
_SECRET_NAMES = frozenset(_NAMES.split())
_HARMLESS = frozenset(_HARMLESS_WORDS.split())


def is_secret(path: str, home: str) -> bool:
    """`path` is absolute and normal. It may be a folder, or end in a pattern."""
    return is_users_secret(path, home) or has_secret_name(path)


def is_users_secret(path: str, home: str) -> bool:
    """One of the user's own, as against a project's."""
    if path.startswith("/proc/") and path.endswith("/environ"):
        return True
    if any(is_within(path, place) for place in _SYSTEM):
        return True
    inner = path.removeprefix(home + "/")
    if inner == path or inner.endswith(".pub") or inner.startswith(_HARMLESS_IN_HOME):
        return False
    return inner.startswith(_HOME_PLACES) and any(is_within(inner, place) for place in _HOME_PLACES)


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
