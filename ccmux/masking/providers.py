"""The credentials that give themselves away by how they start, and so are found with no name beside them."""

from ccmux.masking.shape import AWS, BASE64, ISSUER, NEW_PAIR, Shape, token

_A, _B = "[A-Za-z0-9]", r"[\w-]"
# `-----BEGIN PRIVATE KEY` in base64, and the same with RSA, EC and OPENSSH, as kubeconfigs and CI variables hold them.
_ENCODED_KEYS = "|".join(
    f"LS0tLS1CRUdJTiB{kind}" for kind in ("QUklWQVRF", "SU0EgUFJJVkFU", "FQyBQUklWQVRF", "PUEVOU1NIIFBS")
)
_GOOGLE = "https://console.cloud.google.com/apis/credentials"
_GITLAB = "https://gitlab.com/-/user_settings/personal_access_tokens"
_SLACK = "https://api.slack.com/apps"
_OPENAI = "https://platform.openai.com/api-keys"
_GITLAB_PREFIXES = "glpat-|gldt-|glrt-|glptt-|glcbt-|glft-|glffct-|glimt-|glagent-|gloas-|glsoat-|GR1348941"

# A provider, the prefixes of its tokens, and the fewest characters that follow one. Those must be random.
_PREFIXED = """
    1Password ops_eyJ 200; Adobe p8e- 32; Aikido AIK_CI_|AIK_SECRET_ 20; Alibaba LTAI 16; Apify apify_api_ 30
    Artifactory AKCp|cmVmdGtu 50; Asaas aact_prod_|aact_hmlg_ 20; Bedrock ABSK|bedrock-api-key- 100
    Bitbucket BBDC-|ATBB 28; Brevo xkeysib-|xsmtpsib- 64; Buildkite bkua_|bkaa_|bkaj_|bkar_|bkct_|bkpt_|bkpat_|bkps_ 40
    Canva cnvca 50; Cartesia sk_car_ 20; Cerebras csk- 48; CircleCI CCIPAT_|CCIPRJ_ 60; Clojars CLOJARS_ 60
    Cloudflare cfut_|cfat_ 40; Cloudsmith csa_ 36; CockroachDB CCDB1_ 60; DataStax AstraCS: 20
    Defined_Networking dnkey- 70; Deno ddp_|ddo_ 36; DevCycle dvc_server_ 20; Devin apk_|cog_ 52
    Docker_Swarm SWMTKN-1-|SWMKEY-1- 40; Dropbox sl.u. 130; Duffel duffel_live_ 40; Dynatrace dt0c01.|dt0s01.|dt0s02. 80
    EasyPost EZAK 54; Elastic essu_ 60; Endor_Labs endr+ 16; Facebook EAAB|EAAC|EAAG|EAAM 100; Figma figd_ 38
    Flutterwave FLWSECK- 32; Fly.io fm2_|fm1r_|fm1a_|fo1_ 40; Frame.io fio-u- 64; Gemini AQ.Ab8 44; Google 1//0 40
    Grafana_Cloud glc_|eyJrIjoi 40; Heroku HRKU- 36; HubSpot pat-na1-|pat-na2-|pat-eu1- 36; Infracost ico- 32
    LangSmith lsv2_pt_|lsv2_sk_ 40; Langfuse sk-lf- 36; Lichess lip_ 20; LlamaCloud llx- 44
    MailerSend mlsn. 30; Mapbox sk.eyJ 60; Mercury mercury_production_ 40; Mergify mergify_application_key_ 40
    MiniMax sk-api- 100; Miro eyJtaXJv 30; MongoDB_Atlas mdb_sa_sk_ 40; Neon napi_ 60; Netlify nfp_ 36
    New_Relic NRAK-|NRII- 27; NVIDIA nvapi- 60; Nylas nyk_ 60; OneSignal os_v2_ 100
    Onfido api_live.|api_live_us.|api_live_ca. 20; OpenShift sha256~ 43; Packagist packagist_ 64
    Paddle pdl_live_apikey_ 50; Persona persona_production_ 20; Pinecone pcsk_ 60; Pinterest pina_ 40
    PlanetScale pscale_tkn_|pscale_oauth_|pscale_pw_ 32; Polar polar_at_|polar_oat_|polar_pat_ 20; PostHog phx_ 41
    Postman PMAT- 26; Prefect pnu_|pnb_ 36; Pulumi pul- 40; Ramp ramp_sec_ 48; ReadMe rdme_ 70; Render rnd_ 28
    Rootly rootly_ 64; RunPod rpa_ 30; Samsara samsara_api_ 26; Scalingo tk-us- 48
    SettleMint sm_aat_|sm_pat_|sm_sat_ 16; Shippo shippo_live_ 40; Slack xoxd- 100; SonarQube squ_|sqp_|sqa_ 40
    Sourcegraph_or_Segment sgp_ 40; Square sq0atp-|sq0csp- 22; Thunderstore tss_ 30; Together tgp_v1_ 43
    Typeform tfp_ 50; Unkey unkey_ 20; UpCloud ucat_ 24; Val_Town vtwn_ 20; Vercel vck_|vca_|vcr_|vci_|vcp_ 50
    WakaTime waka_ 36; Weights_&_Biases wandb_v1_ 70; Xendit xnd_production_ 56; Yandex AQVN 35; Zuplo zpka_ 40
"""


def _prefixed(row: str) -> Shape:
    provider, prefixes, least = row.split()
    provider = provider.replace("_", " ")
    rest = rf"(?=[\w+/.%-]{{{least}}})[\w+/-]++(?:[.:%][\w+/-]++)*+={{0,2}}"
    shape = token(f"{provider.lower()} token", prefixes, rest, f"the settings of your {provider} account")
    shape.must_be_random = True
    return shape


TOKENS = (
    token("encoded private key", _ENCODED_KEYS, f"{BASE64}{{100,}}+={{0,2}}", NEW_PAIR),
    token("anthropic key", "sk-ant-", f"{_B}{{20,}}+", "https://console.anthropic.com/settings/keys"),
    token("openrouter key", "sk-or-v1-", f"{_A}{{40,}}+", "https://openrouter.ai/settings/keys"),
    token("openai key", "sk-", f"(?:(?:proj|svcacct|admin)-{_B}{{20,}}+|{_A}{{20,}}+)", _OPENAI),
    token("aws key", "AKIA|ASIA", "[A-Z0-9]{16}", AWS),
    token("github token", "ghp_|gho_|ghu_|ghs_|ghr_", f"{_A}{{36,}}+", "https://github.com/settings/tokens"),
    token("github token", "github_pat_", r"\w{50,}+", "https://github.com/settings/tokens"),
    token("gitlab token", _GITLAB_PREFIXES, rf"{_B}{{20,}}+(?:\.[0-9a-z]{{2}}\.[0-9a-z]{{9}})?", _GITLAB),
    token("slack token", "xoxa-|xoxb-|xoxc-|xoxp-|xoxr-|xoxs-|xoxe-|xapp-", "[A-Za-z0-9-]{10,}+", _SLACK),
    token("slack webhook", "hooks.slack.com/services/", rf"T\w{{6,14}}/B\w{{6,14}}/{_A}{{20,}}+", _SLACK),
    token("google key", "AIza", f"{_B}{{35}}", _GOOGLE),
    token("google oauth secret", "GOCSPX-", f"{_B}{{28}}", _GOOGLE),
    token("google access token", "ya29.", r"[\w.-]{40,}+", "https://myaccount.google.com/connections", "medium"),
    token("stripe key", "sk_live_|rk_live_|sk_prod_", f"{_A}{{24,}}+", "https://dashboard.stripe.com/apikeys"),
    token("webhook secret", "whsec_", "[A-Za-z0-9+/]{32,}+={0,2}", ISSUER, "medium"),
    token("npm token", "npm_", f"{_A}{{36,}}+", "https://www.npmjs.com/settings/~/tokens"),
    token("pypi token", "pypi-AgE", f"{_B}{{50,}}+", "https://pypi.org/manage/account/"),
    token("rubygems key", "rubygems_", "[0-9a-f]{48}", "https://rubygems.org/profile/api_keys"),
    token("huggingface token", "hf_|api_org_", f"{_A}{{34,}}+", "https://huggingface.co/settings/tokens"),
    token("docker token", "dckr_pat_|dckr_oat_", f"{_B}{{27,}}+", "https://app.docker.com/settings"),
    token("sendgrid key", "SG.", rf"{_B}{{22}}\.{_B}{{43}}", "https://app.sendgrid.com/settings/api_keys"),
    token("digitalocean token", "dop_v1_|doo_v1_|dor_v1_", "[0-9a-f]{64}", "https://cloud.digitalocean.com/account"),
    token("shopify token", "shpat_|shpss_|shpca_|shppa_", "[0-9a-fA-F]{32}", "the app's page in the Shopify admin"),
    token("groq key", "gsk_", f"{_A}{{48,}}+", "https://console.groq.com/keys"),
    token("xai key", "xai-", f"{_A}{{70,}}+", "https://console.x.ai"),
    token("linear key", "lin_api_", f"{_A}{{40}}", "https://linear.app/settings/account/security"),
    token("supabase key", "sbp_|sb_secret_", f"{_B}{{30,}}+", "https://supabase.com/dashboard"),
    token("tailscale key", "tskey-", f"[a-z]{{3,8}}-{_B}{{30,}}+", "https://login.tailscale.com/admin/settings/keys"),
    token("vault token", "hvs.|hvb.", f"{_B}{{24,}}+", "vault token revoke"),
    token("sentry token", "sntrys_|sntryu_", r"[\w+/=]{60,}+", "https://sentry.io/settings/auth-tokens/"),
    token("grafana token", "glsa_", f"{_A}{{32}}_[0-9a-f]{{8}}", "the service account's page in Grafana"),
    token("atlassian token", "ATATT3", r"[\w=-]{100,}+", "https://id.atlassian.com/manage-profile/security"),
    token("databricks token", "dapi", "[0-9a-f]{32}", "the developer settings of your workspace"),
    token("notion token", "ntn_", f"{_A}{{40,}}+", "https://www.notion.so/profile/integrations"),
    token("postman key", "PMAK-", "[0-9a-f]{24}-[0-9a-f]{34}", "the API keys in Postman's settings"),
    token(
        "doppler token", "dp.st.|dp.pt.|dp.sa.", rf"(?:{_B}{{2,35}}\.)?{_A}{{40,}}+", "https://dashboard.doppler.com"
    ),
    token("perplexity key", "pplx-", f"{_A}{{48}}", "https://www.perplexity.ai/settings/api"),
    token("replicate token", "r8_", f"{_A}{{37}}", "https://replicate.com/account/api-tokens"),
    token("discord webhook", "discord.com/api/webhooks/", rf"\d{{17,20}}/{_B}{{60,}}+", "the channel's integrations"),
    token("teams webhook", "webhook.office.com/webhookb2/", r"[\w@/-]{100,}+", "the channel's connectors"),
    token("rpc url", "alchemy.com/v2/|infura.io/v3/|infura.io/ws/v3/", f"{_B}{{21,}}+", ISSUER, "medium"),
    token("age key", "AGE-SECRET-KEY-1", "[A-Z0-9]{58}", "make a new key with age-keygen, and encrypt again"),
    token("jwt", "eyJ", rf"{_B}{{8,400}}+\.eyJ{_B}{{4,}}+\.{_B}{{10,}}+", f"sign out at {ISSUER}", "medium"),
    *(_prefixed(row) for row in _PREFIXED.strip().replace("\n", ";").split(";")),
)
