"""From counts to probabilities or intervals."""
