"""Judge a map: its accuracy and areas, where to check or label next, and what each parcel holds."""
