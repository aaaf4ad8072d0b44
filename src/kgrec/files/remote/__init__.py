"""Fetches what is not a local file: URLs, buckets and the results of queries."""
