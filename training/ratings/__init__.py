"""Trains KG-LSTM-UserCF: triples -> embeddings -> LSTM, a factor model, and the weights that join them."""
