"""Motion capture files, one module a format."""
