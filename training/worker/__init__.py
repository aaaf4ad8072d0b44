"""The worker: claims jobs, starts retraining when it is due, and tidies up. Only its children load torch."""
