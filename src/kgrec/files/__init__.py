"""Turns users' files into typed rows, and stored rows into files."""
