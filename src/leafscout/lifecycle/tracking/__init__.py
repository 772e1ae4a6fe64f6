"""MLflow: a view of the results, and the registry of models."""
