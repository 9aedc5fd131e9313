"""Models in this process: pandas in and out, params and the saved format. No PySpark."""
