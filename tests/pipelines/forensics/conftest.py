from tests.faulty import faulty  # noqa: F401
