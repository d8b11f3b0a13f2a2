"""Looking after a workspace: checks, backups, queries, label changes and the exchange of events."""
