"""What `nmt doctor` reports."""
