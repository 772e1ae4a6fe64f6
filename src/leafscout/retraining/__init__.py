"""What a scheduled run does besides training: the inbox, the gate set and promotion."""
