"""From what a user has said, as edits, to the terms that meet it and the checks that it was met."""
