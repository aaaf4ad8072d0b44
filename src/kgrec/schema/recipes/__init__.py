"""What can be set about training. Kept apart from it, so the API can check a request without torch."""
