"""Cases: a seam under work, from its frozen audit to its verdict."""
