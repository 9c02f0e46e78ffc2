"""The practical link predictor: a learned metric, with all around it chosen by validation."""
