"""Which of a rig's bones play the parts of a body."""
