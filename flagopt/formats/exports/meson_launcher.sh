# Meson's launcher. It becomes one line of a machine file, where it can have no single quote.
# Nor can it have a backslash, which Meson turns into a slash in a custom target's command.
[ "$FLAGOPT_OFF" ] && exec "$@"
source= stop= output= previous=
for word; do
    case $previous in -o) output=$word ;; esac
    case $word in -E | -S) stop=early ;; -c) stop=${stop:-object} ;; -*) ;; *.[csS] | *.cc | *.cpp | *.cxx | *.C) [ "$word" = "$output" ] || source=$word ;; esac
    previous=$word
done
# As in the trials, the checks of `meson setup` get no flags.
if [ ! -f build.ninja ]; then
    case $PWD in */meson-private) echo "$CC" >flagopt-cc ;; esac
    # A foreign program would end a native setup with no word of the cause. This lets the build say it.
    case ${output##*/} in *_cross.exe) ;; sanity*.exe) echo "#!/bin/sh" >"$output" && exec chmod +x "$output" ;; esac
    exec "$@"
fi
[ "$output" ] && [ "$stop" != early ] || [ "${word#@}" != "$word" ] || exec "$@"
is_left_alone && exec "$@"
read_files() { ninja -t query build.ninja | sed -n "s/^  *//p"; }
exported() { read_files | while read -r file; do grep -ls "^flagopt_launcher" "$file"; done; }
mkdir meson-private/flagopt-checked 2>/dev/null && eval "$(sed -n "s/[[:space:]]*$//; s/^#flagopt: //p" "$(exported)")"
folder=$(dirname "$(exported)")
[ "$source" ] && source=$(cd "$(dirname "$source")" && pwd)/${source##*/}
if [ "$stop" ]; then with_compile_flags "$@"; else with_link_flags "$@"; fi
