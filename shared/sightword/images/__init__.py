"""Image files: finding them and decoding them."""
