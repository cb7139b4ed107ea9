"""A review: its file, the assessment that it calls for, the settings to recommend and the release to export."""
