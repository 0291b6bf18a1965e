"""From facts to decisions: what compiles, how pairs are laid out, and which sink takes them."""
