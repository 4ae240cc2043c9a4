"""Version 1, which also asks where the challenger comes from.

`descent` holds its prompt against the registered lineage, and carries down what its ancestors saw.
`readout` lets no interval claim a difference that the test of `compare` does not find.
"""
