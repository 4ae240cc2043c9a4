"""Judge an experiment by its registration alone. `docs/certify.md` is the manual.

`facts` reads the store. `independence` asks whether the cases were unseen, and `deviations`
whether the trials followed the protocol. `readout` measures the arms, and `requirements` holds
those figures against what was registered.
"""
