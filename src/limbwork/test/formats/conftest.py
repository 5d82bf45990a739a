"""What the tests of the formats share."""

import pytest


@pytest.fixture
def save(tmp_path):
    def save_text(content, name="trial.txt"):
        (path := tmp_path / name).write_bytes(
            content if isinstance(content, bytes) else content.encode()
        )
        return path

    return save_text
