"""From live functions to their syntax trees, with every name resolved."""
