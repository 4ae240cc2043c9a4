"""Run candidates on frozen fixtures, and store what an oracle finds.

- What to run: `settings` reads the suite file and `fixture` a fixture's. `inputs` turns them into
  the records that trials cite. `plan` orders the trials and finds those already stored, and
  `registered` does so for a registration.
- One trial: `workspace` furnishes a sandbox and reads what the agent left there, through `trees`
  and `answer`. `oracle` scores that, `conduct` looks for disqualifiers, and `faults` for what was
  not the agent's doing. `stage` joins these for one model, and `trial` the stages of a cascade.
- The machine: `residence` keeps one model in memory at a time through `ollama`; `gpu` measures.
- `run` is the loop, within `budget`. `soundness` tries each fixture's own solutions.
"""
