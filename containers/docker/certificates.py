"""Collects the host's private certificate authorities for a sandbox, whose programs check TLS themselves."""

import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import requests.certs

from containers import ca_variables
from containers.mounts import OWN_FOLDER

BUNDLE = f"{OWN_FOLDER}/authorities.pem"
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


def _certificates(files: Iterable[Path]) -> set[str]:
    """Certificates alone: a PEM file may hold a private key too."""
    found = set()
    for file in files:
        with suppress(OSError):
            found.update(_CERTIFICATE.findall(file.read_text("latin-1")))
    return found
