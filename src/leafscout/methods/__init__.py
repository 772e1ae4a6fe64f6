"""Each method, from folds to a bundle."""
