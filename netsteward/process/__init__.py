"""The long-running roles: their flags, the controllers that they host, and their life as a process."""
