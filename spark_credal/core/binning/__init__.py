"""From raw values to codes, and the table of counts by code."""
