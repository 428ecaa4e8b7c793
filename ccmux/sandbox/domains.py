"""`sandbox.allowDomains`: which hosts a sandbox may reach, and at which addresses."""

import ipaddress
import re
import socket
from collections.abc import Iterable

from ccmux.sandbox.box import Unavailable

_NAME = r"(?:[a-z0-9_-]{1,63}\.)*[a-z][a-z0-9-]{0,62}"
_ENTRY = re.compile(rf"(\*\.)?({_NAME})\.?(?::([0-9]{{1,5}}))?")
_WEB_PORTS = (80, 443)
_CONNECT_SECONDS = 30

# Stated here, because what `is_global` says has changed between Python's patch releases.
_NOT_PUBLIC = [
    ipaddress.ip_network(network)
    for network in (
        *("0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"),
        *("192.0.0.0/24", "192.0.2.0/24", "192.88.99.0/24", "192.168.0.0/16", "198.18.0.0/15", "198.51.100.0/24"),
        *("203.0.113.0/24", "224.0.0.0/3"),
        "168.63.129.16/32",  # Azure's host agent, at an address that looks public
        *("2001::/23", "2001:db8::/32", "2002::/16", "3fff::/20"),
    )
]
_GLOBAL_IPV6 = ipaddress.ip_network("2000::/3")
_NAT64 = ipaddress.ip_network("64:ff9b::/96")


class Refused(Exception):
    pass


def check(entries: Iterable[str]) -> None:
    for entry in entries:
        if not _ENTRY.fullmatch(entry.lower()):
            raise Unavailable(
                f"sandbox.allowDomains has {entry!r}, which is not a host's name",
                "write it as pypi.org, *.example.com or example.com:8443",
            )


def is_allowed(entries: Iterable[str], host: str, port: int) -> bool:
    host = host.lower().removesuffix(".")
    if len(host) > 253 or not re.fullmatch(_NAME, host):
        return False
    rules = (rule.groups() for entry in entries if (rule := _ENTRY.fullmatch(entry.lower())))
    return any(
        (host.endswith(f".{name}") if below else host == name) and port in ((int(only),) if only else _WEB_PORTS)
        for below, name, only in rules
    )


def is_public(text: str) -> bool:
    address = ipaddress.ip_address(text)
    if address in _NAT64:
        address = ipaddress.IPv4Address(address.packed[-4:])
    return (address.version == 4 or address in _GLOBAL_IPV6) and not any(address in net for net in _NOT_PUBLIC)


def connect(entries: Iterable[str], host: str, port: int) -> socket.socket:
    """The name is looked up only if it is allowed, and only once, so the address that is judged is the one used."""
    if not is_allowed(entries, host, port):
        raise Refused(f"{host}:{port} is not in sandbox.allowDomains")
    addresses = [str(found[4][0]) for found in socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)]
    if not all(map(is_public, addresses)):
        raise Refused(f"{host} resolves to a private address")
    for address in addresses[:-1]:
        try:
            return socket.create_connection((address, port), _CONNECT_SECONDS)
        except OSError:
            continue
    return socket.create_connection((addresses[-1], port), _CONNECT_SECONDS)
