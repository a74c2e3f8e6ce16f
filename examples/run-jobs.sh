#!/bin/sh
# The lab's side of a folder device: run each open job once.
#
#   sh run-jobs.sh FOLDER COMMAND [ARGUMENT...]
#
# COMMAND gets a job's folder as its last argument, and prints one line of counts for each shot.
set -eu
[ $# -ge 2 ] && [ -d "$1" ] || { echo "Usage: sh run-jobs.sh FOLDER COMMAND [ARGUMENT...]" >&2; exit 2; }
folder=$1
shift

for job in "$folder"/gbs_*; do
    [ -d "$job" ] && [ ! -e "$job/cancel" ] || continue
    # With noclobber only one copy of this script can start a job. One that was interrupted waits for a person.
    (set -C; : > "$job/started") 2> /dev/null || continue
    if "$@" "$job" > "$job/samples.csv"; then
        : > "$job/done"
    else
        echo "$1 exited with $?" > "$job/failed"
    fi
done
