# Formats and lints $EDITED_FILE with the tools that its project has. It installs nothing. Exit code 2 reports findings.

file=${EDITED_FILE#"$CLAUDE_PROJECT_DIR"/}
if [[ $file == /* ]]; then
  echo "The file is outside the project."
  exit 0
fi
used=
status=0

# Prints the nearest of these paths, from the file's folder up to the repository's root.
nearest() {
  local folder=${EDITED_FILE%/*} name
  while [[ $folder ]]; do
    for name; do
      [[ -e $folder/$name ]] && echo "$folder/$name" && return
    done
    [[ -e $folder/.git ]] && break
    folder=${folder%/*}
  done
  return 1
}

# Prints a Python tool's path: the virtualenv's, or else the installed one if the project has settings for it.
python_tool() {
  nearest ".venv/bin/$1" "venv/bin/$1" && return
  grep -qs "^\[tool\.$1" "$(nearest pyproject.toml)" || nearest "$1.toml" ".$1.toml" ".$1" >/dev/null || return
  command -v "$1"
}

# Runs a tool on the file. If it fails, what it printed is a finding.
run() {
  local printed
  used=yes
  if ! printed=$("$@" "./$file" 2>&1); then
    echo "$printed" >&2
    status=2
  fi
}

case $file in
  *.py | *.pyi)
    ruff=$(python_tool ruff)
    if black=$(python_tool black); then
      run "$black" --quiet
    elif [[ $ruff ]]; then
      run "$ruff" format --no-cache --force-exclude --quiet
    fi
    if [[ $ruff ]]; then
      # A fix would remove an import that the next edit is about to use.
      run "$ruff" check --no-cache --force-exclude --quiet --no-fix --output-format concise
    elif flake8=$(python_tool flake8); then
      run "$flake8"
    fi
    ;;
  *.go)
    nearest go.mod >/dev/null && command -v gofmt >/dev/null && run gofmt -w
    ;;
  *.rs)
    export RUSTUP_AUTO_INSTALL=0
    if manifest=$(nearest Cargo.toml) && rustfmt --version >/dev/null 2>&1; then
      edition=$(sed -n 's/^edition *= *"\([0-9]*\)".*/\1/p' "$manifest")
      run rustfmt --edition "${edition:-2021}"
    fi
    ;;
  *)
    if biome=$(nearest node_modules/.bin/biome); then
      run "$biome" format --write --no-errors-on-unmatched --files-ignore-unknown=true
      run "$biome" lint --no-errors-on-unmatched --files-ignore-unknown=true
    elif prettier=$(nearest node_modules/.bin/prettier); then
      run "$prettier" --write --ignore-unknown
    fi
    if [[ $file =~ \.([cm]?[jt]s|[jt]sx|vue|svelte)$ ]] && eslint=$(nearest node_modules/.bin/eslint); then
      run "$eslint"
    fi
    ;;
esac

[[ $used ]] || echo "The project has no formatter or linter for $file."
exit $status
