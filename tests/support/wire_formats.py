"""Each provider's streaming format, and the requests that the real service would refuse."""

import json
import re

# DeepSeek does, and so do some compatible servers. Ollama and OpenRouter do without it.
WANT_THEIR_REASONING_BACK = ("deepseek-", "scripted")


class Refused(Exception):
    pass


def require(condition, message):
    if not condition:
        raise Refused(message)


def halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def check_tool_names(names):
    require(all(re.fullmatch(r"[\w-]{1,64}", name, re.ASCII) for name in names), "invalid tool name")
    require(len(set(names)) == len(names), "tool names must be unique")


def ending_of(reply, *, usual, too_long, filtered):
    if reply.too_long:
        return too_long
    if reply.filtered:
        return filtered
    return reply.ending or usual


class ChatCompletions:
    @staticmethod
    def check(body, reasoning_by_call):
        check_tool_names([tool["function"]["name"] for tool in body.get("tools", ())])
        unanswered, seen = [], set()
        for message in body["messages"]:
            if message["role"] == "tool":
                require(unanswered[:1] == [message["tool_call_id"]], "a tool message must answer the next open call")
                unanswered.pop(0)
                continue
            require(not unanswered, "each tool call must be followed by its tool message")
            require(message.get("content") or message.get("tool_calls"), "a message needs content or tool calls")
            for call in message.get("tool_calls", ()):
                require(call["id"] and call["id"] not in seen, "tool call ids must be present and unique")
                require(isinstance(json.loads(call["function"]["arguments"]), dict), "arguments must be an object")
                check_tool_names([call["function"]["name"]])
                sent = reasoning_by_call.get(call["id"])
                if sent and body["model"].startswith(WANT_THEIR_REASONING_BACK):
                    require(message.get("reasoning_content") == sent, "reasoning_content must be passed back")
                seen.add(call["id"])
                unanswered.append(call["id"])
        require(not unanswered, "each tool call must be followed by its tool message")
        require(body["messages"][-1]["role"] != "assistant", "the last message must not be the assistant's")

    @staticmethod
    def events(reply, body, tokens):
        def chunk(delta=None, finish=None, **more):
            choices = [] if delta is None else [{"index": 0, "delta": delta, "finish_reason": finish}]
            head = {"id": "c", "object": "chat.completion.chunk", "created": 1, "model": body["model"]}
            return head | {"choices": choices, "provider": "scripted"} | more

        yield chunk({"role": "assistant"})
        for piece in reply.reasoning:
            yield piece if callable(piece) else chunk({"reasoning_content": piece})
        for piece in reply.text:
            yield piece if callable(piece) else chunk({"content": piece})
        for place, call in enumerate(reply.calls):
            index = 0 if reply.all_at_index_zero else place
            first, rest = halves(call.arguments)
            start = {"index": index, "type": "function", "function": {"name": call.tool, "arguments": first}}
            yield chunk({"tool_calls": [start | ({"id": call.id} if call.id else {})]})
            name = call.tool if reply.repeats_names else ""
            yield chunk({"tool_calls": [{"index": index, "id": "", "function": {"name": name, "arguments": rest}}]})
        if not reply.cut_off:
            usual = "tool_calls" if reply.calls else "stop"
            yield chunk({}, ending_of(reply, usual=usual, too_long="length", filtered="content_filter"))
            usage = {"prompt_tokens": tokens, "completion_tokens": 20, "total_tokens": tokens + 20}
            yield chunk(usage=usage | {"prompt_tokens_details": {"cached_tokens": tokens // 2}})
            yield "[DONE]"


class AnthropicMessages:
    @staticmethod
    def check(body, reasoning_by_call):
        check_tool_names([tool["name"] for tool in body.get("tools", ())])
        for schema in (tool["input_schema"] for tool in body.get("tools", ())):
            combined = {"oneOf", "allOf", "anyOf"} & schema.keys()
            require(not combined, "input_schema does not support oneOf, allOf, or anyOf at the top level")
            keys_fit = all(re.fullmatch(r"[\w.-]{1,64}", key, re.ASCII) for key in schema.get("properties", ()))
            require(keys_fit, "Property keys should match pattern '^[a-zA-Z0-9_.-]{1,64}$'")
        require(body.get("max_tokens"), "max_tokens: Field required")
        require(json.dumps(body).count('"cache_control"') <= 4, "at most 4 blocks may have cache_control")
        unanswered, seen = [], set()
        for message in body["messages"]:
            blocks = message["content"]
            require(blocks, "messages must have non-empty content")
            require(all(block["text"].strip() for block in blocks if block["type"] == "text"), "empty text block")
            answered = [block["tool_use_id"] for block in blocks if block["type"] == "tool_result"]
            require(answered == unanswered, "tool_use ids must have tool_result blocks immediately after")
            require(all(block["type"] == "tool_result" for block in blocks[: len(answered)]), "results come first")
            unanswered = [block["id"] for block in blocks if block["type"] == "tool_use"]
            for name in [block["name"] for block in blocks if block["type"] == "tool_use"]:
                check_tool_names([name])
            for thought in [block for block in blocks if block["type"] == "thinking"]:
                require(thought["signature"] == f"signed:{thought['thinking']}", "Invalid signature in thinking block")
            for call_id in unanswered:
                require(re.fullmatch(r"[a-zA-Z0-9_-]+", call_id), "tool_use.id: String should match pattern")
                require(call_id not in seen, "tool_use ids must be unique")
                seen.add(call_id)
                if sent := reasoning_by_call.get(call_id):
                    signed = {"type": "thinking", "thinking": sent, "signature": f"signed:{sent}"}
                    require(blocks[0] == signed, "thinking blocks must be passed back unmodified")
        require(body["messages"][-1]["role"] == "user", "the conversation must end with a user message")

    @staticmethod
    def events(reply, body, tokens):
        usage = {"input_tokens": tokens - tokens // 2, "cache_read_input_tokens": tokens // 2, "output_tokens": 1}
        message = {"id": "m", "type": "message", "role": "assistant", "model": body["model"], "content": []}
        yield {"type": "message_start", "message": message | {"usage": usage}}
        blocks = []
        if reply.reasoning:
            deltas = [p if callable(p) else {"type": "thinking_delta", "thinking": p} for p in reply.reasoning]
            deltas.append({"type": "signature_delta", "signature": f"signed:{reply.whole_reasoning}"})
            blocks.append(({"type": "thinking", "thinking": "", "signature": ""}, deltas))
        if reply.text:
            deltas = [p if callable(p) else {"type": "text_delta", "text": p} for p in reply.text]
            blocks.append(({"type": "text", "text": ""}, deltas))
        for call in reply.calls:
            deltas = [{"type": "input_json_delta", "partial_json": half} for half in halves(call.arguments)]
            blocks.append(({"type": "tool_use", "id": call.id, "name": call.tool, "input": {}}, deltas))
        for index, (start, deltas) in enumerate(blocks):
            yield {"type": "content_block_start", "index": index, "content_block": start}
            for delta in deltas:
                yield delta if callable(delta) else {"type": "content_block_delta", "index": index, "delta": delta}
            yield {"type": "content_block_stop", "index": index}
        if not reply.cut_off:
            usual = "tool_use" if reply.calls else "end_turn"
            reason = ending_of(reply, usual=usual, too_long="max_tokens", filtered="refusal")
            yield {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 20}}
            yield {"type": "message_stop"}


class OpenAIResponses:
    @staticmethod
    def check(body, reasoning_by_call):
        check_tool_names([tool["name"] for tool in body.get("tools", ())])
        calls, outputs = (
            [item["call_id"] for item in body["input"] if item.get("type") == kind]
            for kind in ("function_call", "function_call_output")
        )
        require(calls == outputs, "No tool output found for function call")
        require(all(len(call_id) <= 64 for call_id in calls), "call_id: string too long")
        for item in body["input"]:
            if item.get("type") == "function_call":
                check_tool_names([item["name"]])
            if item.get("type") == "reasoning":
                require(item["id"].startswith("rs"), "Expected an ID that begins with 'rs'")
                is_stored = body.get("store", True)
                require(is_stored or item.get("encrypted_content"), "Items are not persisted when `store` is false")

    @staticmethod
    def events(reply, body, tokens):
        response = {"id": "r", "object": "response", "created_at": 1, "model": body["model"], "output": []}
        yield {"type": "response.created", "response": response | {"status": "in_progress"}}
        if reply.reasoning:
            item = {"type": "reasoning", "id": "rs_1", "summary": []}
            yield {"type": "response.output_item.added", "output_index": 0, "item": item}
            if "reasoning.encrypted_content" in body.get("include", ()):
                item = item | {"encrypted_content": f"sealed:{reply.whole_reasoning}"}
            yield {"type": "response.output_item.done", "output_index": 0, "item": item}
        for piece in reply.text:
            delta = {"item_id": "msg_1", "output_index": 0, "content_index": 0, "delta": piece, "logprobs": []}
            yield piece if callable(piece) else {"type": "response.output_text.delta"} | delta
        for index, call in enumerate(reply.calls, 1):
            item = {"type": "function_call", "id": f"fc_{call.id}", "call_id": call.id, "name": call.tool}
            yield {"type": "response.output_item.added", "output_index": index, "item": item | {"arguments": ""}}
            delta = {"item_id": item["id"], "output_index": index, "delta": call.arguments}
            yield {"type": "response.function_call_arguments.delta"} | delta
        if not reply.cut_off:
            usage = {"input_tokens": tokens, "output_tokens": 20, "total_tokens": tokens + 20}
            usage |= {"input_tokens_details": {"cached_tokens": 0}, "output_tokens_details": {"reasoning_tokens": 0}}
            ending = {"status": "completed", "usage": usage}
            if reason := ending_of(reply, usual="", too_long="max_output_tokens", filtered="content_filter"):
                ending |= {"status": "incomplete", "incomplete_details": {"reason": reason}}
            yield {"type": f"response.{ending['status']}", "response": response | ending}


class Gemini:
    @staticmethod
    def check(body, reasoning_by_call):
        unanswered = []
        for content in body["contents"]:
            answered = [part["functionResponse"]["name"] for part in content["parts"] if "functionResponse" in part]
            require(answered == unanswered, "function responses must match the function calls before them")
            unanswered = [part["functionCall"]["name"] for part in content["parts"] if "functionCall" in part]

    @staticmethod
    def events(reply, body, tokens):
        def chunk(parts, **more):
            usage = {"promptTokenCount": tokens, "candidatesTokenCount": 20}
            return {"candidates": [{"content": {"role": "model", "parts": parts}} | more], "usageMetadata": usage}

        for piece in reply.text:
            yield piece if callable(piece) else chunk([{"text": piece}])
        for call in reply.calls:
            yield chunk([{"functionCall": {"name": call.tool, "args": json.loads(call.arguments)}}])
        if not reply.cut_off:
            reason = ending_of(reply, usual="STOP", too_long="MAX_TOKENS", filtered="SAFETY")
            yield chunk([{"text": ""}], finishReason=reason)


BY_PATH = {
    "/chat/completions": ChatCompletions,
    "/messages": AnthropicMessages,
    "/responses": OpenAIResponses,
    ":streamGenerateContent": Gemini,
}
