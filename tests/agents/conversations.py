from ledger.agents.harness.chat import messages


def in_each_conversation(turns):
    """A script that starts anew for each episode: it counts the model's turns in the request."""
    return lambda request: turns[min(len(messages(request, "assistant")), len(turns) - 1)]
