import pandas as pd
import pytest


@pytest.fixture
def save(tmp_path):
    """Write text, bytes or a dict of columns to a file, and return its path."""

    def write(content, name="cells.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, dict):
            content = pd.DataFrame(content).to_csv(index=False)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
