"""Drive a harness through scripted scenarios, and hold what it reports against the witnesses.

`scenarios` are the scripts. `stage` plays one and gives a `witness.Witness`, `checks` compare that
with the harness's transcript, and `session` stores the trials and asks for the decision.
"""
