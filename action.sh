#!/usr/bin/env bash
# The body of action.yml. Its inputs arrive in the environment, so none is ever read as code.
set -euo pipefail

hlodiff() { "$PYTHON" -P -m hlodiff "$@"; }
fail() { echo "::error title=hlodiff::$1"; exit 2; }

IFS=$', \t\n' read -r -d '' -a names <<<"$NAMES" || true
options=(--shard "$SHARD" ${CONFIGS:+--configs "$CONFIGS"} ${BASELINES:+--baselines "$BASELINES"})
[[ $RECOMPILE != true ]] || options+=(--recompile)

case $COMMAND in
check)
  folder=$(mktemp -d "$RUNNER_TEMP/hlodiff.XXXXXX")
  echo "folder=$folder" >>"$GITHUB_OUTPUT"
  status=0
  hlodiff check "${options[@]}" --report "$folder/report.html" -- "${names[@]}" || status=$?
  if ((status)); then
    hlodiff update "${options[@]}" --prune --new-toolchain --patch "$folder/baselines.patch" \
      -- "${names[@]}" >/dev/null || true
  fi
  exit "$status"
  ;;
update)
  [[ $GITHUB_REF == refs/heads/* ]] || fail "update runs on a branch, not on a tag or a pull request's merge."
  [[ $NEW_TOOLCHAIN != true ]] || options+=(--new-toolchain)
  start=$(git rev-parse HEAD)
  export GIT_{AUTHOR,COMMITTER}_NAME='github-actions[bot]'
  export GIT_{AUTHOR,COMMITTER}_EMAIL='41898282+github-actions[bot]@users.noreply.github.com'
  hlodiff update "${options[@]}" --prune --commit -- "${names[@]}"
  [[ $(git rev-parse HEAD) != "$start" ]] || exit 0
  # A plain push refuses a branch that moved on, but would undo a reset or a deletion.
  [[ $(git ls-remote origin "$GITHUB_REF" | cut -f1) == "$start" ]] ||
    fail "the branch moved meanwhile, so nothing was pushed. Run the workflow again."
  git push origin "HEAD:$GITHUB_REF"
  ;;
*) fail "command must be check or update." ;;
esac
