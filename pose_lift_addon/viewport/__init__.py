"""The handles on the picture and on the character: drawing them, and the mouse."""
