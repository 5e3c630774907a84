"""What every feature shares: the catalog of transcripts, lineage and privacy."""
