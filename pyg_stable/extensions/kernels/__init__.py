"""What the registered operations of the built-in packages run."""
