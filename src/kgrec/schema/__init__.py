"""Records, options, replies and limits, each declared once for HTTP, the client, files and the CLI."""
