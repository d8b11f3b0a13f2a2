import os

import pytest
from filelock import FileLock

from ledger.curation import count_rows
from ledger.errors import SeamsError
from pipelines.uploads import discard_upload, import_upload, keep_upload, upload_paths

FILES = [("rows.csv", b"prompt,response,stance\nPick a lock?,No.,refusal\n")]


def test_an_upload_is_imported_once_and_outlasts_a_discard_meanwhile(workspace):
    upload = keep_upload(workspace, FILES)
    with FileLock(workspace.cache / "uploads" / f"{upload}.lock"):
        discard_upload(workspace, upload)
    first = import_upload(workspace, upload, promote=True)
    assert "1 added" in first.summary
    assert import_upload(workspace, upload) == first
    assert count_rows(workspace, status="promoted") == 1


def test_a_forgotten_upload_goes_when_another_comes(workspace):
    old, recent = keep_upload(workspace, FILES), keep_upload(workspace, FILES)
    os.utime(workspace.cache / "uploads" / old, (0, 0))
    keep_upload(workspace, FILES)
    assert upload_paths(workspace, recent)
    with pytest.raises(SeamsError, match="discarded"):
        upload_paths(workspace, old)
