"""The classifier and its calibration. Arrays in, arrays out."""
