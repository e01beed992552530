"""Finding images by words, by example and by tag."""
