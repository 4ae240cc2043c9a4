"""Drive a harness through scripted scenarios, and hold what it reports against the witnesses.

`scenarios` says what the model does, and `scenario_script` answers for it. `playback` plays one and
gives a `Witness`, `checks` compare that with the harness's transcript, and `conformance` stores
the trials and asks for the decision.
"""
