"""Using a checkpoint: predictions for files and over HTTP, and models going out and coming in."""
