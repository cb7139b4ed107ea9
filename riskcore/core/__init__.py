"""What every layer uses: errors, statistics, geometry, zones, times, the cache and budget lines."""
