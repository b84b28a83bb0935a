// A plugin for opencode 1 and 2. It speaks to Oda as hook.sh does.
import { connect } from "node:net";

const [port, secret] = (process.env.ODA_HOOK ?? "").split(":");
const parents = new Map();
let queue = Promise.resolve();
let turn;
let ending = ["Stop"];

// Resolves to Oda's answer, or to "" when Oda is not there.
function ask(kind, payload = "") {
  return new Promise((resolve) => {
    let answer = "";
    const socket = connect(Number(port), "127.0.0.1").setEncoding("utf8");
    socket.on("data", (piece) => (answer += piece).endsWith("\0") && socket.destroy());
    socket.on("error", () => {});
    socket.on("close", () => resolve(answer.split("\0")[0]));
    socket.write(`${secret} ${kind}\n${payload}\0`);
    if (kind === "wait") socket.unref();
  }).catch(() => "");
}

// Returns what both versions report. It sends one payload at a time, since opencode does not wait for its events.
function reporter(cwd, getSession) {
  function inOrder(session, action) {
    queue = queue.then(async () => {
      if (!parents.has(session)) parents.set(session, (await getSession(session))?.parentID);
      return action(parents.get(session));
    }).catch(() => "");
    return queue;
  }
  const post = (session_id, hook_event_name, fields) =>
    ask("event", JSON.stringify({ session_id, hook_event_name, cwd, agent_id: parents.get(session_id), ...fields }));
  const ofPerson = (session, action) => inOrder(session, (parent) => (parent ? "" : action()));
  const send = (session, name, fields) => inOrder(session, () => post(session, name, fields));
  const willEnd = (session, name, error) => ofPerson(session, () => (ending = [name, { error }]));
  return {
    send,
    willEnd,
    prompt: (session, id, prompt, wake) => ofPerson(session, async () => {
      if (turn?.session !== session) turn = { session, id };
      ending = ["Stop"];
      const words = await post(session, "UserPromptSubmit", { turn_id: turn.id, prompt });
      ask("wait").then((text) => text && wake(text)).catch(() => {});
      return words;
    }),
    say(session, text) {
      willEnd(session, "Stop");
      return send(session, "Text", { text });
    },
    end: (session) => ofPerson(session, () => {
      if (turn && turn.session !== session) return "";
      turn = undefined;
      return post(session, ...ending);
    }),
  };
}

async function server({ client, directory }) {
  const oda = reporter(directory, async (id) => (await client.session.get({ path: { id } })).data);
  const reverts = new Set();
  return {
    async "chat.message"({ sessionID, variant }, { message, parts }) {
      const typed = parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text);
      // Without these it would wake as the default agent, and so leave plan mode.
      const same = { agent: message.agent, model: message.model, variant };
      const wake = (text) =>
        client.session.promptAsync({ path: { id: sessionID }, body: { ...same, parts: [{ type: "text", text }] } });
      const text = await oda.prompt(sessionID, message.id, typed.join("\n"), wake);
      // Parts are sorted by their ids.
      const id = `${parts.at(-1)?.id ?? "prt_"}0`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", text, synthetic: true });
    },
    "tool.execute.before": ({ sessionID, callID, tool }, { args }) =>
      oda.send(sessionID, "PreToolUse", { tool_use_id: callID, tool_name: tool, tool_input: args }),
    "tool.execute.after": ({ sessionID, callID }, result) =>
      oda.send(sessionID, "ToolResult", {
        tool_use_id: callID, output: result?.output ?? result?.content, exit: result?.metadata?.exit,
      }),
    "experimental.text.complete": ({ sessionID }, { text }) => oda.say(sessionID, text),
    async event({ event: { type, properties: { sessionID, part, error, reply, info } } }) {
      if (type === "session.idle") oda.end(sessionID);
      if (type === "permission.replied" && reply === "reject") oda.willEnd(sessionID, "Interrupt");
      if (type === "session.error" && sessionID) {
        const name = error?.name === "MessageAbortedError" ? "Interrupt" : "StopFailure";
        oda.willEnd(sessionID, name, error?.data?.message ?? "The model failed.");
      }
      if (type === "message.part.updated" && part.state?.status === "error") {
        oda.send(part.sessionID, "ToolResult", { tool_use_id: part.callID, output: part.state.error, failed: true });
      }
      if (type === "session.updated" && info.revert && !reverts.has(info.revert.messageID)) {
        reverts.add(info.revert.messageID);
        oda.send(info.id, "Rewind");
      }
    },
  };
}

async function setup({ session, tool, event, location }) {
  const oda = reporter(location.directory, (sessionID) => session.get({ sessionID }));
  await session.hook("prompt", async ({ sessionID, messageID, prompt }) => {
    const words = await oda.prompt(sessionID, messageID, prompt.text, (text) => session.prompt({ sessionID, text }));
    if (words) prompt.text += `\n\n${words}`;
  });
  await tool.hook("execute.before", ({ sessionID, id, tool, input }) =>
    oda.send(sessionID, "PreToolUse", { tool_use_id: id, tool_name: tool, tool_input: input }));
  await tool.hook("execute.after", ({ sessionID, id, result, error }) =>
    oda.send(sessionID, "ToolResult", {
      tool_use_id: id, output: result?.content ?? error?.message, exit: result?.metadata?.exit, failed: error && true,
    }));
  const stopping = new AbortController();
  (async () => {
    for await (const { type, data } of event.subscribe({ signal: stopping.signal })) {
      if (type === "session.text.ended") oda.say(data.sessionID, data.text);
      if (type === "session.revert.committed") oda.send(data.sessionID, "Rewind");
      if (type === "session.execution.failed") oda.willEnd(data.sessionID, "StopFailure", data.error.message);
      if (type === "session.execution.interrupted") oda.willEnd(data.sessionID, "Interrupt");
      if (/^session\.execution\.(succeeded|failed|interrupted)$/.test(type)) oda.end(data.sessionID);
    }
  })().catch(() => {});
  return () => stopping.abort();
}

export default { id: "oda", server, setup };
