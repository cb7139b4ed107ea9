"""What a release can still answer, measured against its source."""
