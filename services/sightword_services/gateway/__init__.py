"""The HTTP API. Routes only parse, and call the library."""
