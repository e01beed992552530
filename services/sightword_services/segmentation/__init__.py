"""The segmentation worker: trains and applies segmenters. It idles until there is one."""

from sightword.ingestion import segmentation

STAGES = {"segmentation": segmentation.run}
