"""Training, the model with its file and report, and classifying with it."""
