"""What `explain` reads, works out and writes."""
