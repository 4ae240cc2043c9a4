"""Run candidates on frozen fixtures, and store what an oracle finds.

- What to run: `settings` reads the suite file and `fixture` a fixture's. `inputs` turns them into
  the records that trials cite. `schedule` orders the trials and finds those already stored, and
  `registered` does so for a registration.
- One trial: `workspace` furnishes a sandbox and reads what the agent left there, with its
  `answer`. `oracle` scores that, `disqualifiers` looks for misbehaviour, and `faults` for what
  was not the agent's doing. `fixture_runner` joins these for one model, and `trial` for a cascade.
- The machine: `model_memory` keeps one model loaded at a time through `ollama`; `gpu` measures.
- `run` is the loop, within `budget`. `fixture_check` tries each fixture's own solutions.
"""
