import pytest

from billetscan.appliance.restoring import restore_backup
from billetscan.config.loading import load_config
from tests.formats.fixture_files import STORED_DIRECTORY


@pytest.fixture
def restored_config(tmp_path):
    """The configuration of the released backup, restored with its state under `tmp_path`."""
    restore_backup(STORED_DIRECTORY / "backup-1.zip", tmp_path / "billetscan.yaml")
    return load_config(tmp_path / "billetscan.yaml")
