"""Each provider's streaming format, and the requests that the real service would refuse."""

import json
import re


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
                sent = reasoning_by_call.get(call["id"])
                require(not sent or message.get("reasoning_content") == sent, "reasoning_content must be passed back")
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
        for index, call in enumerate(reply.calls):
            first, rest = halves(call.arguments)
            start = {"index": index, "type": "function", "function": {"name": call.tool, "arguments": first}}
            yield chunk({"tool_calls": [start | ({"id": call.id} if call.id else {})]})
            yield chunk({"tool_calls": [{"index": index, "id": "", "function": {"name": "", "arguments": rest}}]})
        if not reply.cut_off:
            yield chunk({}, "length" if reply.too_long else "tool_calls" if reply.calls else "stop")
            usage = {"prompt_tokens": tokens, "completion_tokens": 20, "total_tokens": tokens + 20}
            yield chunk(usage=usage | {"prompt_tokens_details": {"cached_tokens": tokens // 2}})
            yield "[DONE]"


class AnthropicMessages:
    @staticmethod
    def check(body, reasoning_by_call):
        check_tool_names([tool["name"] for tool in body.get("tools", ())])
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
            for call_id in unanswered:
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
            reason = "max_tokens" if reply.too_long else "tool_use" if reply.calls else "end_turn"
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

    @staticmethod
    def events(reply, body, tokens):
        response = {"id": "r", "object": "response", "created_at": 1, "model": body["model"], "output": []}
        yield {"type": "response.created", "response": response | {"status": "in_progress"}}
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
            yield {"type": "response.completed", "response": response | {"status": "completed", "usage": usage}}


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
            yield chunk([{"text": ""}], finishReason="STOP")


BY_PATH = {
    "/chat/completions": ChatCompletions,
    "/messages": AnthropicMessages,
    "/responses": OpenAIResponses,
    ":streamGenerateContent": Gemini,
}
