#!/usr/bin/env bash
# Hands a hook's payload to Oda, and prints the answer. Bash starts in a tenth of Python's time, and needs no curl.
# `hook.sh wait` sends none, and is answered once Oda has something for an idle agent.
kind=${1:-event}
payload=
[[ $kind == wait ]] || payload=$(cat)
# A program must go on as usual when Oda is not there.
{ exec 3<>"/dev/tcp/127.0.0.1/${ODA_HOOK%%:*}"; } 2>/dev/null || exit 0
printf '%s %s\n%s\0' "${ODA_HOOK#*:}" "$kind" "$payload" >&3
IFS= read -r -d '' answer <&3
printf '%s' "$answer"
