"""Writing models and results, without ever deleting what someone else wrote."""
