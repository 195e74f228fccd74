"""What every part shares: errors, bands, colours, safe writing, and what a result is."""
