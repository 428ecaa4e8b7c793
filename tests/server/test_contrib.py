"""The examples in contrib/ agree with the server."""

import configparser
import json

import pytest

from ccmux import paths
from ccmux.config_schema import N8n
from ccmux.server import daemon, github, routes

LOCAL = daemon.address(N8n().serve_port, tls=False)


def test_the_unit_lets_runs_outlive_the_server():
    unit = configparser.ConfigParser(interpolation=None)
    unit.read_string(paths.shipped("contrib/ccmux.service").read_text())
    service = unit["Service"]
    assert service["ExecStart"].endswith("/ccmux serve") and "-HUP" in service["ExecReload"]
    assert (service["KillMode"], service["OOMPolicy"]) == ("process", "continue")


@pytest.mark.parametrize("name", ["nginx.conf", "Caddyfile"])
def test_a_proxy_exposes_only_the_webhook(name):
    lines = paths.shipped(f"contrib/{name}").read_text().split("\n")
    rules = "\n".join(line for line in lines if not line.strip().startswith("#"))
    assert rules.count(LOCAL.removeprefix("http://")) == 1 and routes.WEBHOOK in rules and "404" in rules


def test_the_n8n_workflow_forwards_the_raw_body_and_githubs_own_signature():
    workflow = json.loads(paths.shipped("contrib/n8n-workflow.json").read_text())
    receive, forward, answer = workflow["nodes"]
    links = {name: link["main"][0][0]["node"] for name, link in workflow["connections"].items()}
    assert links == {receive["name"]: forward["name"], forward["name"]: answer["name"]}
    assert receive["parameters"]["options"]["rawBody"] is True
    sent = forward["parameters"]
    assert (sent["url"], sent["contentType"]) == (LOCAL + routes.WEBHOOK, "binaryData")
    assert {header["name"]: header["value"] for header in sent["headerParameters"]["parameters"]} == {
        name: f"={{{{ $json.headers['{name.lower()}'] }}}}" for name in (github.SIGNATURE_HEADER, github.EVENT_HEADER)
    }
