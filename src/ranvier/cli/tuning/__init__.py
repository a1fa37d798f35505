"""What `tune` adds to `train`."""
