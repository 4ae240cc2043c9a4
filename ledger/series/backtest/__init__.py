"""How schemes would have fared: over a branch's revisions, or over stored trials."""
