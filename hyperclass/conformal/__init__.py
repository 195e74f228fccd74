"""Class distances to p-values, and held-out samples to thresholds."""
