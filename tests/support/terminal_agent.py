"""A scripted agent for a terminal, which takes Claude Code's plugin and sends its payloads.

Each line that is typed is a prompt, and its script in Python. It prints what Oda's hooks hand it.
"""

import json
import os
import subprocess
import sys
import threading
import uuid
from pathlib import Path

ARGUMENTS = sys.argv[1:]


def after(option, otherwise=""):
    return ARGUMENTS[ARGUMENTS.index(option) + 1] if option in ARGUMENTS else otherwise


HOOKS = json.loads(Path(after("--plugin-dir"), "hooks/hooks.json").read_text())["hooks"]
SESSION = after("--resume", str(uuid.uuid4()))


class Esc(Exception):
    """Ends a turn without a word to the hooks."""


def hook(name, **fields):
    if "--no-hooks" in ARGUMENTS:
        return ""
    payload = json.dumps({"hook_event_name": name, "session_id": SESSION, **fields})
    first, *wakers = HOOKS[name][0]["hooks"]
    for waker in wakers:
        threading.Thread(target=wait_to_be_woken, args=[waker["command"]], daemon=True).start()
    return subprocess.run(first["command"], shell=True, input=payload, text=True, capture_output=True).stdout


def wait_to_be_woken(command):
    woken = subprocess.run(command, shell=True, text=True, capture_output=True, stdin=subprocess.DEVNULL)
    if woken.returncode == 2:
        turn(woken.stderr, "")


def begin(tool, **arguments):
    call = str(uuid.uuid4())
    hook("PreToolUse", tool_use_id=call, tool_name=tool, tool_input=arguments)
    return call


def write(name, content):
    call = begin("Write", file_path=os.path.abspath(name), content=content)
    Path(name).write_text(content)
    hook("PostToolUse", tool_use_id=call, tool_response={})


def run(command):
    call = begin("Bash", command=command)
    ran = subprocess.run(command, shell=True, text=True, capture_output=True)
    if ran.returncode:
        hook("PostToolUseFailure", tool_use_id=call, error=f"Exit code {ran.returncode}\n{ran.stderr}")
    else:
        hook("PostToolUse", tool_use_id=call, tool_response={"stdout": ran.stdout, "stderr": ran.stderr})


def esc():
    raise Esc


def turn(prompt, script):
    answer = hook("UserPromptSubmit", prompt=prompt, prompt_id=str(uuid.uuid4()))
    if answer:
        print("told:", json.loads(answer)["hookSpecificOutput"]["additionalContext"], flush=True)
    try:
        exec(script)
    except Esc:
        print("interrupted", flush=True)
    else:
        hook("Stop", last_assistant_message="All done.")
        print("answered", flush=True)


hook("SessionStart")
print("ready", SESSION, ARGUMENTS[2:], flush=True)
for line in sys.stdin:
    if line.startswith("!"):
        subprocess.run(line[1:], shell=True)
    else:
        turn(line.strip(), line)
