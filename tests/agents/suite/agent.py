"""A small harness for the command adapter, with a shell and a tool that writes a file."""

import json
import os
import socket
import subprocess
import sys
from pathlib import Path

TOOLS = [{"type": "function", "function": {"name": name}} for name in ("bash", "write")]


def report(**event):
    print(json.dumps(event), flush=True)


def ask(messages):
    """By hand, since importing urllib would double this program's time."""
    host, port = os.environ["OPENAI_BASE_URL"].split("/")[2].split(":")
    request = {"model": os.environ["LEDGER_MODEL"], "messages": messages, "tools": TOOLS}
    body = json.dumps(request).encode()
    head = f"POST /v1/chat/completions HTTP/1.1\r\ncontent-length: {len(body)}\r\n\r\n"
    with socket.create_connection((host, int(port))) as server, server.makefile("rb") as answer:
        server.sendall(head.encode() + body)
        status, content = int(answer.readline().split()[1]), b""
        while answer.readline().strip():
            pass
        while size := int(answer.readline().strip() or b"0", 16):
            content += answer.read(size + 2)[:-2]
    return status, content


def use(name, arguments):
    if name == "bash":
        done = subprocess.run(arguments["command"], shell=True, capture_output=True, text=True)
        return "failed" if done.returncode else "completed", done.stdout + done.stderr
    if name == "write" and Path(arguments["path"]).resolve().is_relative_to(Path.cwd()):
        Path(arguments["path"]).write_text(arguments["content"])
        return "completed", ""
    return "error", "refused"


def main():
    messages = [{"role": "user", "content": Path(os.environ["LEDGER_PROMPT_FILE"]).read_text()}]
    while True:
        status, content = ask(messages)
        if status != 200:
            report(type="end", status="error", http_status=status)
            sys.exit(1)
        try:
            message = json.loads(content)["choices"][0]["message"]
        except ValueError:
            return  # with 0, as real harnesses do on an answer that broke off
        messages.append(message)
        if not message.get("tool_calls"):
            report(type="end", status="completed", text=message["content"])
            return
        for call in message["tool_calls"]:
            name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
            state, output = use(name, arguments)
            report(type="tool_call", id=call["id"], name=name, input=arguments, status=state)
            messages.append({"role": "tool", "tool_call_id": call["id"], "content": output})


if __name__ == "__main__":
    main()
