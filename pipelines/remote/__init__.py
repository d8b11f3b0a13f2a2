"""Work on other machines: a rented GPU, or a Ray cluster."""
