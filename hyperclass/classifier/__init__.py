"""The prototype classifier. Arrays in, arrays out."""
