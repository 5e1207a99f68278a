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
link "$@"
status=$?
if [ $status != 0 ] && grep -Eiq "$overflow" "$report/said" && ! grep -Eq "$fatal" "$report/said"; then
    link "$@" --noinhibit-exec
    status=$?
fi
cat "$report/said" >&2
# The build sees the table only if it asked for it.
case " $* " in
*-print-memory-usage*) cat "$report/usage" ;;
*) sed '/^Memory region  /,$d' "$report/usage" ;;
esac
[ -f "$map" ] && cp -- "$map" "$report/map"
[ $status = 0 ] && [ -f "$output" ] && cp -- "$output" "$report/image"
exit $status
