import pytest

from ccmux.claude import backends
from ccmux.config_schema import Autoclaw, Config, Project
from ccmux.errors import CcmuxError
from contrib.scripted_api import API_KEY, ScriptedApi


def with_autoclaw(url, **fields):
    return Config(autoclaw=Autoclaw(url, **fields))


@pytest.mark.parametrize("ending", ["", "/", "/v1", "/v1/", "/v1/messages"])
def test_the_route_is_taken_off_the_address(ending):
    assert backends.address(with_autoclaw(f"http://[::1]:4000/llm{ending}")) == "http://[::1]:4000/llm"


@pytest.mark.parametrize(
    "url", ["", "localhost:11434", "ftp://a", "http://", "http://a:port", "http://me:pw@a", "http://["]
)
def test_a_bad_address_is_refused(url):
    with pytest.raises(CcmuxError, match=r"config set autoclaw\.url"):
        backends.environment(with_autoclaw(url), "autoclaw", {})


def test_no_other_provider_or_credential_is_passed_on_and_a_nested_session_is_not_local():
    settings = with_autoclaw("http://127.0.0.1:1", model="small")
    mine = {"EDITOR": "vi", "ANTHROPIC_API_KEY": API_KEY, "CLAUDE_CODE_USE_BEDROCK": API_KEY}
    local = backends.environment(settings, "autoclaw", mine)
    assert API_KEY not in local.values()
    assert backends.environment(settings, "claude", mine) == mine
    assert backends.environment(settings, "claude", local) == {"EDITOR": "vi"}


def test_the_check_asks_for_one_token_with_only_autoclaws_own_token(lab):
    with ScriptedApi() as local:
        lab.configure(autoclaw={"url": local.url, "model": "small", "authToken": "local-token"})
        shown = lab.ccmux("doctor", env={"ANTHROPIC_API_KEY": API_KEY}, check=False).stdout
    assert f"{local.url} answers with small" in shown
    [request] = local.requests
    assert (request["headers"]["authorization"], request["body"]["max_tokens"]) == ("Bearer local-token", 1)
    assert API_KEY not in str(request)


def test_the_check_says_what_is_wrong():
    assert backends.check(Config()) == "not set up"
    with pytest.raises(CcmuxError, match="has no address"):
        backends.check(Config(projects={"app": Project("/app", default_llm="autoclaw")}))
    with ScriptedApi(key="another") as local:
        with pytest.raises(CcmuxError, match="refused the token"):
            backends.check(with_autoclaw(local.url))
        with pytest.raises(CcmuxError, match=r"gave no message \(404\)"):
            backends.check(with_autoclaw(local.url + "/elsewhere"))
    with pytest.raises(CcmuxError, match="did not answer"):
        backends.check(with_autoclaw(local.url))
