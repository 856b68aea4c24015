#!/bin/sh
# A job array of seedplan. Each task runs one command, and leaves "STATUS BEGAN ENDED" in a file named by its seed.
run() {
    state=$1 seed=$2 log=$3
    shift 3
    # An sbatch that reports a failure may have submitted the job all the same, so a task can come twice.
    mkdir "$state/claimed/$seed" || exit 0
    # A cancelled job leaves no verdict.
    trap 'exit 1' TERM
    began=$(date +%s.%N)
    (exec "$@") >"$log" 2>&1 </dev/null
    echo "$? $began $(date +%s.%N)" >"$state/claimed/$seed/end" && mv "$state/claimed/$seed/end" "$state/ended/$seed"
    exit
}
