# A user's own target: runs the binary, and prints its metrics as JSON after its output.
start=$(date +%s%N)
"$@" || exit
echo "{\"time\": $(($(date +%s%N) - start))e-9, \"flash-pages\": $(($(wc -c <"$1") / 64))}"
