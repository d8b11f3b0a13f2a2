"""The `seams` command."""
