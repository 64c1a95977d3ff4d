"""Everything that frames can come from."""
