"""From probabilities and costs to predictions and sets."""
