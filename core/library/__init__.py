"""What is known about human poses: libraries, retrieval and fitted models."""
