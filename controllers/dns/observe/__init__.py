"""What a replica serves on its debug address, for `dns top`, `dns tap` and `explain dns --live`."""
