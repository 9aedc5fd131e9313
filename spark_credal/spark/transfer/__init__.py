"""How columns cross from the JVM to Python."""
