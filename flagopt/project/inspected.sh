# Changes the arguments of a recorded call so that its result tells where its bytes came from. The code stays the same.

if [ -d "$folder/record" ]; then
    # Only a line table tells which file code came from if LTO merges the files, or if a call leaves no objects.
    case "$linking ${source:+source} $* " in
    'yes source '* | 'yes '*' -flto'* | *' -c '*'-flto'* | *' -flto'*' -c '*) set -- "$@" -g1 ;;
    esac
    case "$linking $* " in
    'yes '*[\ ,]-s\ * | 'yes '*--strip-all*)
        for word; do
            shift
            case $word in -s | -Wl,-s | -Wl,--strip-all) ;; *) set -- "$@" "$word" ;; esac
        done
        ;;
    esac
fi
