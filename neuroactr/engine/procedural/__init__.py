"""Productions: matching, selection, firing and utility."""
