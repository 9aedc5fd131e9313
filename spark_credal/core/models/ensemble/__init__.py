"""The calibrated classifier: base models, stacked and calibrated on held-out rows."""
