"""Built jobs: their manifest and cache, and the stages that every target runs."""
