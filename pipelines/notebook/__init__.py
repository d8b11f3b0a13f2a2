"""What the public API adds for notebooks: tables, figures, and how results are displayed."""
