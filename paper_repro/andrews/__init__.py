"""Andrews and Jebara, "Learning a Distance Metric for Structured Network Prediction"."""
