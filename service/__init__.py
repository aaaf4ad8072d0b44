"""The HTTP API reads what training publishes, and never imports torch."""
