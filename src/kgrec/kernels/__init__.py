"""What numeric code is built from: compiling, sharing cores, and array helpers."""
