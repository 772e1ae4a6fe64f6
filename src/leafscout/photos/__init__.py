"""Photos and their labels: reading, checking, finding copies and splitting."""
