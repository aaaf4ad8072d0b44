"""The HTTP API. It reads what training publishes, and never imports torch."""
