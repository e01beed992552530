"""Training, evaluating and activating models."""
