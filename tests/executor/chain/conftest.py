from pathlib import Path
from textwrap import dedent

import pytest

from executor.chain.load import load_chain
from executor.errors import UsageError


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Loads text or bytes as the file `my.chain.yaml`."""
    monkeypatch.chdir(tmp_path)

    def load(content):
        path = Path("my.chain.yaml")
        path.write_bytes(dedent(content).encode() if isinstance(content, str) else content)
        return load_chain(path)

    return load


@pytest.fixture
def refusal(load):
    def refusal(content):
        with pytest.raises(UsageError) as caught:
            load(content)
        return str(caught.value)

    return refusal
