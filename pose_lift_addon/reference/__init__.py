"""A reference's picture, markers, camera and pose."""
