"""`nmt boost`: more out of a finished run, by training again on synthetic pairs."""
