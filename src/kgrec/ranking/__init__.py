"""From a history to a list: candidates, scores, rules and reasons. NumPy, numba and FAISS; never torch."""
