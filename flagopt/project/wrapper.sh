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
        *.h | *.hh | *.hpp | *.hxx | *.H | *.h++)
            case $previous in -include | -imacros | -Xclang | -o | -M?) ;; *) linking='' source=${source:-$word} ;; esac
            ;;
        *-header) case $previous$word in *-xc*-header) linking= ;; esac ;;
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
    if [ "$status$linking" = 0yes ] && [ -f "$output" ] && [ -d "$folder/link-reports" ]; then
        note=$(mktemp -d "$folder/link-reports/XXXXXXXX") && realpath -z -- "$output" >"$note/path" &&
            ln -- "$output" "$note/linked" 2>/dev/null
    fi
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
[ "$output" = - ] && output=
key="$PWD ${output:-$source}"
if ! is_study_compiler; then
    tuned "$@"
elif [ "$linking" ] && [ "$output" ]; then
    with_ldflags "$@"
else
    with_cflags "$@"
fi
