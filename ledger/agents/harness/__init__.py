"""Drive an agent harness once, in a disposable sandbox, with a witness to all that it asks a model.

    harness = OpenCode.find()                   # or Command.find(["python", "agent.py"])
    model = Model(name="smol", endpoint="http://127.0.0.1:11434/v1")
    with Sandbox(hidden=[store, oracles]) as box:
        shutil.copytree(fixture, box.work, dirs_exist_ok=True)
        episode = run_episode(harness, box, "Fix it.", model, timeout_s=300, max_requests=50)
        checked = box.run(["sh", "check.sh"], timeout_s=60)     # confined too, with no model
    box.isolation, box.cleanup_error            # "bubblewrap" or "none"; why files were left
    episode.transcript                          # what the harness says happened
    episode.exchanges                           # what the proxy saw, which it cannot falsify
    episode.finished                            # exit code, duration, peak memory

- `sandbox`: the folders, environment and time limit. `bubblewrap` confines it, `relay` lets one
  port out, and `programs` finds what a program needs in order to start there.
- `proxy`: stands between harness and model, records each `Exchange` and holds the API key.
  `chat` reads the recorded requests and replies, and `loopback` is what both servers share.
- `adapter`: what a harness must offer. `opencode` and `command` are the two that do, and both
  give a `transcript.Transcript`. `episode` puts sandbox, proxy and adapter together, and `blobs`
  makes what it saw fit to store.
- `scripted`: a model server that answers from a script, for `conform` and for tests:

    turns = [call("bash", command="ls", description="list"), reject(429), say("Done.")]
    with ScriptedModel(turns) as server:        # or ScriptedModel(lambda request: turn)
        model = Model(name="scripted", endpoint=server.url)

What an agent leaves in `box.work` is untrusted: it may hold links to anywhere, named pipes and git
hooks. Read it through `trees`, and run nothing from it but through `Sandbox.run`.
"""
