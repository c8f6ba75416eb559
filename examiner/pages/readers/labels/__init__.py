"""Writer labels from sheets and from directory names."""
