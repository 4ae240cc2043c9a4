"""`lossy.py AGENT FAULT...`: the example harness, with faults such as real ones have."""

import runpy
import sys

Agent = runpy.run_path(sys.argv[1])["Agent"]
FAULTS = sys.argv[2:]

# Each gives the fields to report otherwise, or None to keep an event back.
MISREPORTS = {
    "renumbers_calls": ("tool_call", lambda event: {"id": "1"}),
    "renames_tools": ("tool_call", lambda event: {"name": "shell"}),
    "drops_calls": ("tool_call", lambda event: None),
    "hides_failures": ("tool_call", lambda event: {"status": "completed", "exit_code": 0}),
    "flattens_exit_codes": ("tool_call", lambda event: {"exit_code": min(event["exit_code"], 1)}),
    "trims_output": ("tool_call", lambda event: {"output": event["output"][:16]}),
    "invents_usage": ("model_call", lambda event: {"input_tokens": event["input_tokens"] or 0}),
    "drops_steps": ("model_call", lambda event: None),
    "hides_compaction": ("model_call", lambda event: {"compaction": False}),
    "loses_status": ("end", lambda event: {"http_status": None}),
    "loses_error": ("end", lambda event: {"error": "something went wrong"}),
    "always_completes": ("end", lambda event: {"status": "completed"}),
    "trims_answer": ("end", lambda event: {"text": event.get("text", "")[:20]}),
}


class Lossy(Agent):
    def report(self, kind, **event):
        for about, change in (MISREPORTS[each] for each in FAULTS if each in MISREPORTS):
            if about == kind:
                if (changed := change(event)) is None:
                    return
                event |= changed
        super().report(kind, **event)

    def shell(self, command):
        if "runs_twice" in FAULTS:
            super().shell(command)
        return super().shell("echo 0123456789abcdef" if "runs_nothing" in FAULTS else command)

    def use_tool(self, call):
        if "forgets_history" in FAULTS:
            del self.history[1:]
        result = super().use_tool(call)
        return result | {"content": "ok"} if "withholds_output" in FAULTS else result

    def compact(self):
        if "never_compacts" not in FAULTS:
            super().compact()
        if "discards_summary" in FAULTS:
            self.history = [self.task]

    def post(self, request):
        if "offers_no_tools" in FAULTS:
            request.pop("tools")
        response = super().post(request)
        if response.status != 200:
            if "changes_retries" in FAULTS:
                request["temperature"] = 1
            if "counts_retries" in FAULTS:
                self.report("model_call", input_tokens=0, output_tokens=0)
            if "gives_up" in FAULTS:
                response.status = 400
            if "retries_for_ever" in FAULTS:
                while super().post(request).read().count(b"Scripted"):
                    pass
        return response

    def run(self):
        if "asks_for_a_title" in FAULTS:
            self.ask([{"role": "user", "content": "Name this task."}])
        super().run()


Lossy().run()
