"""Model, training, scoring and seam analysis. `pipelines.api` is the public interface."""
