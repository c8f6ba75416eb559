"""Group a volume into hands, and record the historian's decisions."""
