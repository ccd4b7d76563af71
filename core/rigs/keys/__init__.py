"""What is keyed, and on which frames."""
