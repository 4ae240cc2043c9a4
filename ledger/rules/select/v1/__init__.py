"""Pick a model or a cascade. `docs/select.md` is the manual."""
