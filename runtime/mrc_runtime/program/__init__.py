"""What user programs call, and the plain loop that defines what those calls mean."""
