"""How each program is used in a terminal, and what a person who has used it there has in their home folder."""

import hashlib
import json
import os
import shlex

from tests.real_agents import test_real_agents as over_acp
from tests.real_agents.test_real_agents import write
from tests.support.model_server import KEY, Call

OWN_HOOK_SAYS = "Words from the own hook"


def own_hook(event):
    answer = {"hookSpecificOutput": {"hookEventName": event, "additionalContext": OWN_HOOK_SAYS}}
    return {"type": "command", "command": shlex.join(["echo", json.dumps(answer)])}


class Habits:
    arguments = ""
    exit = "/exit"
    interrupts = ("Escape",)
    suspends = ("C-z",)
    can_be_woken = True


class ClaudeCode(Habits):
    program = over_acp.ClaudeCode
    name = "claude"
    settings = ".claude/settings.json"
    arguments = "--settings ~/.claude/more.json"
    ready = "manual mode on"
    asks = "Do you want to"
    resumes = "--continue"
    once = "-p apple"

    def set_up(self, program, home, monkeypatch):
        monkeypatch.delenv("CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC")
        answers = {
            "hasCompletedOnboarding": True,
            "hasSeenAutoDefaultNudge": True,
            "customApiKeyResponses": {"approved": [KEY[-20:]]},
        }
        write(home / ".claude.json", json.dumps(answers))
        hooks = {"UserPromptSubmit": [{"hooks": [own_hook("UserPromptSubmit")]}]}
        write(home / ".claude/more.json", json.dumps({"hooks": hooks}))


class Codex(Habits):
    program = over_acp.Codex
    name = "codex"
    settings = ".codex/config.toml"
    arguments = "-c model_reasoning_effort=low"
    ready = "Ask Codex to do anything"
    asks = "Would you like to"
    resumes = "resume --last"
    once = "exec apple"

    def set_up(self, program, home, monkeypatch):
        write(home / ".codex/auth.json", json.dumps({"auth_mode": "apikey", "OPENAI_API_KEY": KEY}))
        hook = own_hook("UserPromptSubmit")
        write(home / ".codex/hooks.json", json.dumps({"hooks": {"UserPromptSubmit": [{"hooks": [hook]}]}}))
        reviewed = {"event_name": "user_prompt_submit", "hooks": [hook | {"async": False, "timeout": 600}]}
        digest = hashlib.sha256(json.dumps(reviewed, sort_keys=True, separators=(",", ":")).encode()).hexdigest()
        # At every start it would offer to leave an older model.
        write(home / self.settings, (home / self.settings).read_text().replace("gpt-5.5", "gpt-6-sol"))
        with (home / self.settings).open("a") as config:
            config.write(f'[hooks.state."{home}/.codex/hooks.json:user_prompt_submit:0:0"]\n')
            config.write(f'trusted_hash = "sha256:{digest}"\n')


class GeminiCli(Habits):
    program = over_acp.GeminiCli
    name = "gemini"
    settings = ".gemini/settings.json"
    arguments = "-m gemini-2.5-pro"
    ready = "Type your message"
    asks = "Allow once"
    exit = "/quit"
    resumes = "--resume latest"
    once = "--yolo -p apple"
    suspends = ("C-z", "C-z")
    can_be_woken = False

    def set_up(self, program, home, monkeypatch):
        monkeypatch.delenv("GEMINI_CLI_TRUST_WORKSPACE", raising=False)
        (home / ".gemini/trustedFolders.json").unlink(missing_ok=True)
        file = home / self.settings
        settings = json.loads(file.read_text()) | {"hooks": {"BeforeAgent": [{"hooks": [own_hook("BeforeAgent")]}]}}
        file.write_text(f"// My settings\n{json.dumps(settings)}")


class Opencode(Habits):
    program = over_acp.Opencode
    name = "opencode"
    settings = ".config/opencode/opencode.json"
    ready = "Build · model own"
    asks = "Allow once"
    interrupts = ("Escape", "Escape")
    resumes = "--continue"
    once = "run apple"
    plugin = """export default {
        id: "own",
        server: async () => ({ "experimental.chat.system.transform": async (_, { system }) => system.push(WORDS) }),
        setup: async ({ session }) => {
            await session.hook("context", ({ system }) => { system.push({ type: "text", text: WORDS }) })
        },
    }"""

    def set_up(self, program, home, monkeypatch):
        plugin = home / ".config/opencode/own"
        write(plugin / "index.js", self.plugin.replace("WORDS", json.dumps(OWN_HOOK_SAYS)))
        config = {"$schema": "https://opencode.ai/config.json", "plugin": [str(plugin)]}
        write(home / self.settings, json.dumps(config))


class Opencode2(Opencode):
    def set_up(self, program, home, monkeypatch):
        super().set_up(program, home, monkeypatch)
        monkeypatch.setenv("PATH", os.environ["OPENCODE_2_BIN"], prepend=os.pathsep)
        program.shell = "shell"
        program.creates = lambda path: Call("write", {"path": str(path), "content": "new\n"})
        program.runs = lambda command: Call("shell", {"command": command})


ALL = (ClaudeCode, Codex, GeminiCli, Opencode, Opencode2)
