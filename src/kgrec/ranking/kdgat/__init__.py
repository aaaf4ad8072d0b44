"""ML-KDGATMoco without torch: encoding a user, finding their nearest items, and placing new ones."""
