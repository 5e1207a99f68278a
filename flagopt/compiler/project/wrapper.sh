# Stands between a project's build and the compiler. The script that sources this sets:
#   slot      the folder of this private copy
#   language  cc or cxx
#   compiler  a function that runs the real driver
# and the manifest's own flags are in the functions with_cflags and with_ldflags.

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

run() {
    if [ ! -d "$slot/record" ]; then
        compiler "$@"
        exit
    fi
    note=$(mktemp -d "$slot/record/XXXXXXXX")
    compiler "$@" || exit
    # Builds move and delete their objects, so each is known by its contents.
    [ "$output" ] || [ -z "$linking" ] || output=a.out
    for made in "${output:-/}" "$@"; do
        [ "$output" ] || { made=${made##*/} && made=${made%.*}.o; }
        [ -f "$made" ] && cp -- "$made" "$note/made-${made##*/}"
        [ "$output" ] && break
    done
    printf '%s\0' "$language" "$key" "$(pwd -P)" "$@" >"$note/command"
}

# A candidate's flags come last, so that they win. flags.sh knows each command by this key.
tuned() {
    [ -f "$slot/flags.sh" ] && . "$slot/flags.sh"
    run "$@"
}

key="$PWD ${output:-$source}"
if [ "$linking" ] && [ "$output" ]; then
    with_ldflags "$@"
else
    with_cflags "$@"
fi
