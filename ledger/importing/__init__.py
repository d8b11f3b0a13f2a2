"""Files and data sets become sightings.

`containers` turn bytes into records, `planning` settles how a file is read, `formats` find the exchanges
in a record, `reader` makes rows and labels of them, and `importer` hands those to the ledger.
"""

from ledger.importing.credits import DataSource, data_sources
from ledger.importing.fetching import Fetched, fetch_dataset, fetchable
from ledger.importing.importer import FileReport, ImportPreview, ImportReport, import_files, preview_import
from ledger.importing.options import ReadOptions
from ledger.importing.presets import all_presets
from ledger.importing.reading import read_sightings
from ledger.importing.records import Rejected
from ledger.importing.rowmaking import make_row

__all__ = [
    "DataSource",
    "Fetched",
    "FileReport",
    "ImportPreview",
    "ImportReport",
    "ReadOptions",
    "Rejected",
    "all_presets",
    "data_sources",
    "fetch_dataset",
    "fetchable",
    "import_files",
    "make_row",
    "preview_import",
    "read_sightings",
]
