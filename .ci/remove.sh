#!/bin/sh
# Deletes folders, but refuses one that has anything mounted at or below it.
# `rm --one-file-system` alone would enter a bind mount of the same file system.
# Usage: remove.sh FOLDER...
set -eu
mounts=$(findmnt --list --noheadings --output TARGET)
for folder in "$@"; do
    below=$(realpath -m "$folder")/
    if printf '%s\n' "$mounts" | below=$below awk 'index($0 "/", ENVIRON["below"]) == 1 { n++ } END { exit !n }'; then
        echo "Something is mounted in $folder, so it was not deleted. Unmount that, and try again." >&2
        exit 1
    fi
    rm -rf --one-file-system "$folder"
done
