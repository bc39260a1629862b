"""`netsteward cleanup`: finds and clears what a part that no longer runs has left."""
