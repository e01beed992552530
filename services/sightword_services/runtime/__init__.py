"""Getting the ledger's batches run."""
