"""Users' files into typed rows, and back."""
