"""Objects: thumbnails and index snapshots."""
