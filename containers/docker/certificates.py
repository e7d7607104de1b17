"""Collects the host's private certificate authorities for a sandbox, whose programs check TLS themselves."""

import hashlib
import os
import re
import ssl
import struct
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import requests.certs

from containers import ca_variables
from containers.mounts import OWN_FOLDER

BUNDLE = f"{OWN_FOLDER}/authorities.pem"
JAVA_STORE = f"{OWN_FOLDER}/authorities.jks"
_ADDED_BY_AN_ADMINISTRATOR = ("/usr/local/share/ca-certificates", "/etc/pki/ca-trust/source/anchors")
_CERTIFICATE = re.compile(r"-----BEGIN CERTIFICATE-----[A-Za-z0-9+/=\s]+-----END CERTIFICATE-----")


def authorities() -> str | None:
    """Return a bundle of the public authorities and the host's own, or None if the host has none."""
    named = {Path(path) for name in ca_variables.FILES if (path := os.environ.get(name))}
    installed = (path for folder in _ADDED_BY_AN_ADMINISTRATOR for path in Path(folder).rglob("*"))
    if not (own := _certificates([*named, *installed])):
        return None
    public = _certificates([Path(requests.certs.where())])  # type: ignore[attr-defined]
    return "".join(f"{certificate}\n" for certificate in sorted(own | public))


def java_trust_store(bundle: str) -> bytes:
    """Return the bundle in the JKS format, since Java reads no PEM."""
    entries = []
    for number, certificate in enumerate(_CERTIFICATE.findall(bundle)):
        with suppress(ValueError):
            der = ssl.PEM_cert_to_DER_cert(certificate)
            # A trusted certificate: its tag, its alias, a date, its type and its bytes.
            entries.append(struct.pack(">IH8sQH5sI", 2, 8, b"%08d" % number, 0, 5, b"X.509", len(der)) + der)
    content = struct.pack(">III", 0xFEEDFEED, 2, len(entries)) + b"".join(entries)
    salt = "changeit".encode("utf-16-be") + b"Mighty Aphrodite"  # The usual password, and JKS's salt.
    return content + hashlib.sha1(salt + content, usedforsecurity=False).digest()


def _certificates(files: Iterable[Path]) -> set[str]:
    """Certificates alone: a PEM file may hold a private key too."""
    found = set()
    for file in files:
        with suppress(OSError):
            found.update(_CERTIFICATE.findall(file.read_text("latin-1")))
    return found
