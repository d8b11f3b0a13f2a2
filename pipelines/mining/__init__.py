"""Finding the rows of a pool that are worth a review, and checking a tranche before it is promoted."""
