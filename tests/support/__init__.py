"""Generated samples, drivers and servers that the tests share."""
