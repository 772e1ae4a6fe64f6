"""One reader per annotation format. Each gives `Drawing`s."""
