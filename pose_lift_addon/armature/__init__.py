"""Reading, posing and keying armatures."""
