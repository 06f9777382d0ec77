"""What a block leaves behind: work that is still running, and resources that were not closed."""
