# Runs a command. If that is a compile or a link, the flags above follow its own, so that they win.
# Under a compiler's name, through a link in FLAGOPT_BIN, this stands for that compiler.

is_compiler() {
    case $1 in -* | *=*) return 1 ;; esac
    case ${1##*/} in
    cc | c++ | gcc | g++ | clang | clang++ | *-cc | *-c++ | *-gcc | *-g++ | *-clang | *-clang++) ;;
    *gcc-[0-9]* | *g++-[0-9]* | clang-[0-9]* | clang++-[0-9]*) ;;
    *) is_listed "$1" ;;
    esac
}

# FLAGOPT_COMPILERS has the build's own compilers, with a | on both sides of each.
is_listed() {
    case $FLAGOPT_COMPILERS in *"|$1|"* | *"|${1##*/}|"*) return 0 ;; esac
    return 1
}

locate() { source=$(CDPATH='' cd -- "$(dirname -- "$1")" 2>/dev/null && pwd)/${1##*/}; }

# Sets `stop` to the last step that the arguments ask for, `inputs` to whether they name any file, and counts the sources.
read_arguments() {
    previous=''
    for word; do
        if takes_a_word "$previous"; then
            [ "$previous" = -o ] && output=$word
            word=''
        elif is_source "$word"; then
            implied=${word##*/} && implied=${implied%.*}.o
            inputs=yes sources=$((sources + 1))
            [ "$has_rules" ] && locate "$word" && has_rule && ruled=yes
        fi
        case $word in
        -E | -S | -M | -MM | -fsyntax-only | -r) stop=early ;;
        -c) stop=${stop:-object} ;;
        -o* | *.o | *.obj | *.a) inputs=yes ;;
        @*) [ -f "${word#@}" ] && eval "read_arguments $(words_in "${word#@}")" && word='' ;;
        esac
        previous=$word
    done
}

# The words of a response file, quoted for eval.
words_in() { xargs printf '%s\n' <"$1" 2>/dev/null | sed "s/'/'\\\\''/g; s/.*/'&'/" | tr '\n' ' '; }

# Compiles $alone, which is one of the command's sources, by itself. With $object, that is its output.
compile_alone() {
    previous=''
    for word; do
        shift
        if [ "$previous" = -o ] || [ "$word" = -o ]; then :
        elif takes_a_word "$previous" || [ "$word" = "$alone" ]; then set -- "$@" "$word"
        elif ! is_source "$word"; then
            case $word in -o?* | -l?* | [!-]*.o | [!-]*.a | [!-]*.so) ;; *) set -- "$@" "$word" ;; esac
        fi
        previous=$word
    done
    with_compile_flags "$@" -c ${object:+-o "$object"}
}

# One command cannot give each of its sources other flags, so those that have their own are compiled first.
compile_apart() {
    objects=$(mktemp -d) || exit
    trap 'rm -rf "$objects"' EXIT
    number=0 previous=''
    for alone; do
        number=$((number + 1)) object=${linking:+$objects/$number.o}
        if ! takes_a_word "$previous" && is_source "$alone" && locate "$alone" && has_rule; then
            (compile_alone "$@") || exit
            sources=$((sources - 1)) && : >"$objects/$number.done"
        fi
        previous=$alone
    done
    number=0 source=''
    for word; do
        shift
        number=$((number + 1))
        [ -f "$objects/$number.done" ] && set -- "$@" ${linking:+"$objects/$number.o"} || set -- "$@" "$word"
    done
    if [ "$linking" ]; then with_link_flags "$@"; elif [ "$sources" != 0 ]; then with_compile_flags "$@"; fi
}

# Sets FLAGOPT_BIN to a folder in which each of these compilers that exists has a link to this script.
install_links() {
    FLAGOPT_BIN=${TMPDIR:-/tmp}/flagopt-launchers-$(id -u)
    (umask 077 && mkdir -p "$FLAGOPT_BIN/$edition") && [ ! -L "$FLAGOPT_BIN" ] && [ -O "$FLAGOPT_BIN" ] || return
    FLAGOPT_BIN=$FLAGOPT_BIN/$edition
    if [ ! -x "$FLAGOPT_BIN/flagopt-launcher" ]; then
        cp -- "$0" "$FLAGOPT_BIN/new$$" && chmod 700 "$FLAGOPT_BIN/new$$" || return
        mv -f "$FLAGOPT_BIN/new$$" "$FLAGOPT_BIN/flagopt-launcher"
    fi
    for name in $compiler_names ccache sccache distcc icecc "$@"; do
        case $name in */* | -* | '') continue ;; esac
        [ -L "$FLAGOPT_BIN/$name" ] || ! command -v "$name" >/dev/null || ln -sf flagopt-launcher "$FLAGOPT_BIN/$name"
    done
    [ -x "$FLAGOPT_BIN/flagopt-launcher" ]
}

# Prints a path to use for the compiler $1. A Makefile may derive other tools' paths from it, so those work too.
mirror() {
    real=$(CDPATH='' cd -- "${1%/*}/" && pwd) || return
    place=${0%/*}/at-$(printf %s "$real" | cksum | tr ' ' -)
    if [ ! -d "$place" ]; then
        mkdir -p "$place.$$/.bin" && printf '%s\n' "$real" >"$place.$$/.real" || return
        ln -s "$real"/* "$place.$$/.bin" && ln -s "$real"/../* "$place.$$" && mv "$place.$$" "$place" || return
    fi
    for name in "${1##*/}" $compiler_names; do
        [ -e "$real/$name" ] && [ ! "$place/.bin/$name" -ef "$0" ] || continue
        ln -s "$0" "$place/new$$" && mv -f "$place/new$$" "$place/.bin/$name" || return
    done
    printf '%s\n' "$place/.bin/${1##*/}"
}

# What this starts must find the real compilers, and not add the flags again.
rest=$PATH: PATH=''
while [ "$rest" ]; do
    case ${rest%%:*} in */flagopt-launchers-*) ;; *) PATH=$PATH:${rest%%:*} ;; esac
    rest=${rest#*:}
done
PATH=${PATH#:}
by_link=''
case $0 in
*/flagopt-launcher) ;;
*/flagopt-launchers-*/.bin/*) by_link=yes && set -- "$0" "$@" ;;
*/flagopt-launchers-*) by_link=yes && set -- "${0##*/}" "$@" ;;
*) FLAGOPT_EXPORT=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)/${0##*/} && export FLAGOPT_EXPORT ;;
esac
folder=${FLAGOPT_EXPORT%/*}

case $1 in
'') say "give this script a command to run, as in: sh $0 make" && exit 2 ;;
--install) shift && install_links "$@" && printf '%s\n' "$FLAGOPT_BIN"; exit ;;
--mirror) mirror "$2"; exit ;;
--for) FLAGOPT_COMPILERS=$2 folder=$3 && shift 3 ;;
esac

# This is how flagopt builds a project without the flags.
[ "$FLAGOPT_OFF" ] && exec "$@"

case " $1 $2" in */flagopt-launchers-*/.bin/*)
    for word; do
        shift
        case $word in
        /*/flagopt-launchers-*/.bin/*) read -r real <"${word%/.bin/*}/.real" && word=$real/${word##*/} ;;
        esac
        set -- "$@" "$word"
    done
    ;;
esac

compiler='' position=0
for word; do
    position=$((position + 1))
    case ${word##*/} in ccache | sccache | distcc | icecc | env) continue ;; esac
    is_compiler "$word" && compiler=$word
    # Make and CMake say which words are compilers, so that anything may stand before one.
    [ "$compiler" ] || [ -z "$FLAGOPT_COMPILERS" ] && break
done
if [ -z "$compiler" ]; then
    [ "$by_link$FLAGOPT_COMPILERS" ] && exec "$@"
    install_links || { say "error: cannot put the compilers' links in $FLAGOPT_BIN. Set TMPDIR." && exit 1; }
    export FLAGOPT_LAUNCHER="$FLAGOPT_BIN/flagopt-launcher" PATH="$FLAGOPT_BIN:$PATH"
    case $CC in /*) CC="$FLAGOPT_LAUNCHER $CC" ;; esac
    case $CXX in /*) CXX="$FLAGOPT_LAUNCHER $CXX" ;; esac
    exec "$@"
fi

# The export also puts its flags where the build shows them, between two marks. They move to the end from there.
marked=''
case " $* " in *" -DFLAGOPT "*"-UFLAGOPT "*)
    marked=yes inside=''
    for word; do
        shift
        [ "$word" = -DFLAGOPT ] && inside=yes
        [ "$inside" ] || set -- "$@" "$word"
        [ "$word" = -UFLAGOPT ] && inside=''
    done
    ;;
esac

stop='' inputs='' sources=0 ruled='' source='' linking='' output='' implied=''
read_arguments "$@"
[ "$stop" ] && output=${output:-$implied}
[ "$inputs" ] && [ "$stop" != early ] && ! is_left_alone || exec "$@"
[ "$stop" ] || linking=yes

from_compiler() { shift "$((position - 1))" && identify "$@"; }
from_compiler "$@"
if [ "$differs" = compiler ] && [ "$by_link" ] && ! { [ "$marked" ] && is_listed "$compiler"; }; then
    # A cross build makes its own tools with another compiler.
    say "note: $compiler is $found, so it runs without the flags that were tuned with $tuned_compiler."
    exec "$@"
fi
check "$compiler" || exit

if [ "$ruled" ] && [ "$linking$sources" != 1 ]; then
    compile_apart "$@"
elif [ "$linking" ]; then
    with_link_flags "$@"
else
    with_compile_flags "$@"
fi
