"""From a build to a checkpoint."""
