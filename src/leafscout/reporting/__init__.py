"""Tables, pages, pictures and maps."""
