"""From files to searchable images: listing, features, annotation, tidying."""
