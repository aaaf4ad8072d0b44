"""What the default model needs besides ML-KDGATMoco: item-item matrices, item facts and the ranker."""
