"""A checkpointed map over tasks: on threads, on Dask, or as a job array."""
