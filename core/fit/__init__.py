"""The one fit: a body and its cameras, moved until a list of terms is met."""
