#!/usr/bin/env bash
# Usage: man-page.sh TILESIM OUTPUT
# Writes tilesim(1) from the program's own help, so that the two cannot differ.
set -euo pipefail
tilesim=$1

verbatim() {
  echo .nf
  sed 's/\\/\\e/g; s/-/\\-/g; s/^[.'\'']/\\\&&/'
  echo .fi
}

{
  echo ".TH TILESIM 1 \"\" \"$("$tilesim" --version)\""
  printf '%s\n' '.SH NAME' 'tilesim \- simulate tiled schedules on an accelerator' '.SH DESCRIPTION'
  "$tilesim" --help | verbatim
  echo '.SH COMMANDS'
  for command in $("$tilesim" --help | sed -n '/^Commands:/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
    echo ".SS $command"
    "$tilesim" "$command" --help | verbatim
  done
  printf '%s\n' '.SH FILES' 'Under the prefix of the installation:' \
    .TP share/tilesim/schedules 'The examples. The commands above run from share/tilesim.' \
    .TP share/tilesim/configs 'The presets, to copy. The program has them built in.' \
    .TP share/tilesim/schemas 'JSON Schemas, for editors.' \
    .TP share/doc/tilesim 'The manual.'
} >"$2"
