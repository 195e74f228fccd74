"""The user's labels, in any form, as one table of samples."""
