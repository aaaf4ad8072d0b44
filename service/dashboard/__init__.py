"""The dashboard is static files that call the public API, and the figures that only it needs."""
