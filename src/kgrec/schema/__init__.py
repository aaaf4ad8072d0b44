"""Declares records, options, requests, replies and limits once, for HTTP, the client, files and the CLI."""
