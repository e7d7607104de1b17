import subprocess
import sys

import pytest

from containers.gateway.allow_hosts import parse_host_rule, scope_of


@pytest.mark.parametrize(
    ("text", "canonical"),
    [
        ("example.com", "example.com"),
        (" Example.COM. ", "example.com"),
        ("*.example.com:8443", "*.example.com:8443"),
        ("127.0.0.1:8080", "127.0.0.1:8080"),
        ("[0:0::1]:8080", "[::1]:8080"),
        ("例子.测试", "xn--fsqu00a.xn--0zwm56d"),
    ],
)
def test_an_entry_has_one_spelling(text, canonical):
    assert str(parse_host_rule(text)) == canonical
    assert parse_host_rule(canonical) == parse_host_rule(text)


@pytest.mark.parametrize(
    "text",
    [
        *("", "*", "*.", "a.*.com", "*example.com", "a..com", "a b", "a\nb", "a,b", "x" * 64),
        *("a:", "a:0", "a:65536", "a:http", "::1", "[fe80::1%eth0]", "[a]"),
        *("*.10.0.0.1", "2130706433", "0x7f.1", "127.1", "a.0x1"),
    ],
)
def test_a_malformed_entry_is_refused(text):
    with pytest.raises(ValueError, match=r"is not a host|must be from"):
        parse_host_rule(text)


def test_a_url_is_refused_without_showing_its_password():
    with pytest.raises(ValueError, match="no scheme") as error:
        parse_host_rule("https://me:hunter2@example.com/simple")
    assert "hunter2" not in str(error.value)


@pytest.mark.parametrize(
    ("entry", "host", "port", "matches"),
    [
        ("a.test", "a.test", 443, True),
        ("a.test", "a.test", 80, True),
        ("a.test", "a.test", 22, False),
        ("a.test", "b.a.test", 443, False),
        ("a.test:22", "a.test", 22, True),
        ("a.test:22", "a.test", 443, False),
        ("*.a.test", "c.b.a.test", 443, True),
        ("*.a.test", "a.test", 443, False),
        ("*.a.test", "ba.test", 443, False),
        ("*.a.test", "b.a.test.evil.test", 443, False),
    ],
)
def test_an_entry_matches_only_what_it_names(entry, host, port, matches):
    assert parse_host_rule(entry).matches(host, port) is matches


@pytest.mark.parametrize(
    ("scope", "addresses"),
    [
        ("public", "8.8.8.8 2606:4700::1 64:ff9b::808:808"),
        ("private", "10.0.0.1 192.168.1.1 100.64.0.1 fd12::1 fec0::1 ::ffff:10.0.0.1 2002:a00:1:: ::7f00:1"),
        ("loopback", "127.0.0.1 127.9.9.9 ::1 ::ffff:127.0.0.1"),
        ("forbidden", "169.254.1.1 fe80::1%1 ::ffff:169.254.1.1 64:ff9b::a9fe:101 0.0.0.0 :: 224.0.0.1"),
        ("forbidden", "fd00:ec2::254 100.100.100.200"),
    ],
)
def test_an_address_has_its_scope_however_it_is_wrapped(scope, addresses):
    assert {address: scope_of(address) for address in addresses.split()} == dict.fromkeys(
        addresses.split(), scope
    )


def test_reading_rules_loads_no_server():
    code = "import sys, containers.gateway.allow_hosts; print({'asyncio', 'ssl', 'h11'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
