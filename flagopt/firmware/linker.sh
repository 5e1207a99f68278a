# Stands between a project's own build and GNU ld. It keeps what the linker says about memory, and lets a link
# that only overflows write its image. The script that sources this sets:
#   reports   the folder to keep reports in
#   linker    the linker to run, unless GCC has chosen another
#   overflow  and  fatal   patterns for the linker's messages

output=a.out map='' previous='' kind=''
for word; do
    case $previous in
    -o) output=$word ;;
    -Map | --Map) map=$word ;;
    esac
    case $word in
    -Map=* | --Map=*) map=${word#*=} ;;
    -fuse-ld=*) kind=.${word#*=} ;;
    esac
    previous=$word
done
case $COLLECT_GCC_OPTIONS in
*-fuse-ld=lld*) kind=.lld ;;
*-fuse-ld=gold*) kind=.gold ;;
esac

if [ "${0##*/}" = real-ld ]; then
    # GCC lists where it would have looked. A compiler for this machine finds its linker on PATH.
    case $COLLECT_LTO_WRAPPER in *linux*) linker=ld ;; esac
    [ "$kind" ] && linker=ld$kind
    IFS=:
    for folder in $COMPILER_PATH; do
        [ -x "$folder/ld$kind" ] && linker=$folder/ld$kind && break
    done
    unset IFS
fi
case $kind in .lld | .gold) exec "$linker" "$@" ;; esac

report=$(mktemp -d "$reports/XXXXXXXX")
printf '%s\0' "$PWD" "$linker" "$@" >"$report/command"
link() { LC_ALL=C "$linker" -Map="$report/map" --print-memory-usage "$@" >"$report/usage" 2>"$report/said"; }
# Nothing gets ld past a script that sets the location counter to an address which the code has passed already.
# So it gets a copy of the script without that statement.
relinked() {
    link "$@" --noinhibit-exec && return
    message=$(grep 'location counter backwards' "$report/said") || return
    place=${message%% cannot move*} && place=${place#*:} && place=${place# } && script=${place%:*}
    copy=$(mktemp "$report/XXXXXXXX.ld")
    sed -E "${place##*:}s/(^|[^[:alnum:]_])\. *\+?=[^;]*;/\1/" "$script" >"$copy" && ! cmp -s "$script" "$copy" || return
    found=''
    for word; do
        shift
        case $word in "$script" | -T"$script" | --script="$script") found=yes word=${word%"$script"}$copy ;; esac
        set -- "$@" "$word"
    done
    [ "$found" ] && (relinked "$@") && printf '%s\n' "$message" >>"$report/said"
}
link "$@"
status=$?
if [ $status != 0 ] && grep -Eiq "$overflow" "$report/said" && ! grep -Eq "$fatal" "$report/said"; then
    relinked "$@"
    status=$?
fi
cat "$report/said" >&2
# The build sees the table only if it asked for it.
case " $* " in
*-print-memory-usage*) cat "$report/usage" ;;
*) sed '/^Memory region  /,$d' "$report/usage" ;;
esac
[ -f "$map" ] && cp -- "$map" "$report/map"
[ $status = 0 ] && [ -f "$output" ] && cp -- "$output" "$report/image" &&
    realpath -z -- "$output" >"$report/path" && ln -- "$output" "$report/linked" 2>/dev/null
exit $status
