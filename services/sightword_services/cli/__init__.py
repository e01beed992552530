"""The `sightword` command: a client of the gateway's API. Heavy imports wait until a command runs."""
