"""From profile batches to billets, flaws and verdicts."""
