# Stands between a project's build and a compiler: sh wrapper.sh COMPILER ARGUMENT...
# It lies in the folder of a private copy. Beside it, settings.sh has the functions that add the manifest's flags,
# and flags.sh, if it is there, adds a candidate's. While the folder `record` is there, each call is noted in it.

folder=${0%/*} compiler=$1
shift
. "$folder/settings.sh"

# Calls a function with the other arguments, after reading the response files among them.
expanded() {
    function=$1
    shift
    case " $*" in *' @'* | *' -Wl,@'*) eval "set -- $(awk -f "$folder/response_files.awk" -- "$@")" ;; esac
    "$function" "$@"
}

classify() {
    output='' source='' previous='' linking=yes
    for word; do
        [ "$previous" = -o ] && output=$word
        case $word in
        -c | -S | -E | -M | -MM) linking= ;;
        -o?*) output=${word#-o} ;;
        *.c | *.cc | *.cpp | *.cxx | *.c++ | *.cp | *.C | *.CPP | *.i | *.s | *.S) source=$word ;;
        esac
        previous=$word
    done
}

# Builds move and delete their objects, so each is known by its contents.
keep_output() {
    [ "$output" ] || [ -z "$linking" ] || output=a.out
    for made in "${output:-/}" "$@"; do
        [ "$output" ] || { made=${made##*/} && made=${made%.*}.o; }
        [ -f "$made" ] && cp -- "$made" "$note/made-${made##*/}"
        [ "$output" ] && break
    done
}

note_call() {
    if [ "$status" = 0 ]; then keep_output "$@"; fi
    [ "${MAKELEVEL:-0}" -gt 1 ] && : >"$note/in-a-sub-make"
    printf '%s\0' "$status" "$compiler" "$key" "$(pwd -P)" "$@" >"$note/command"
}

run() {
    run_compiler "$@"
    status=$?
    if [ -d "$folder/record" ]; then
        note=$(mktemp -d "$folder/record/XXXXXXXX")
        expanded note_call "$@"
    fi
    exit "$status"
}

# A candidate's flags come last, so that they win. flags.sh knows each command by its key.
tuned() {
    [ -f "$folder/flags.sh" ] && . "$folder/flags.sh"
    run "$@"
}

expanded classify "$@"
key="$PWD ${output:-$source}"
if ! is_study_compiler; then
    tuned "$@"
elif [ "$linking" ] && [ "$output" ]; then
    with_ldflags "$@"
else
    with_cflags "$@"
fi
