"""Task files: their schema, the defaults derived from the model, and the bundled tasks."""
