"""What a problem is made of: rows, labels and costs."""
