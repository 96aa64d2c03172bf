"""How far an estimate may be off: information, profiles and the bootstrap."""
