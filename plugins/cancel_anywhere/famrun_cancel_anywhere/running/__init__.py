"""Running a test once for each point, and giving pytest one result."""
