"""Rating prediction (KG-LSTM-UserCF): history -> factors, neighbours, sequence and graph -> a rating."""
