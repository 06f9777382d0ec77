"""What every other folder builds on: stacks, source code, points, findings and options."""
