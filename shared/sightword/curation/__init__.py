"""What people do to a collection: look, tag, delete, relocate."""
