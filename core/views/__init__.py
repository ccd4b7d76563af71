"""Several views of one pose or take: their cameras and clocks come from the body."""
