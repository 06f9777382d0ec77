"""What every other folder needs: errors, exact numbers, JSON, hashes, files and workers."""
