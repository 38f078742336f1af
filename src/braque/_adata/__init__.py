"""How every public function reads from an AnnData and writes to it."""
