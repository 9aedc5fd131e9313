"""Reading data and cost files as people save them."""
