# Makes a copy of a git checkout answer as the original does: sh -e checkout.sh ORIGINAL COPY PROJECT [COMMIT]
# PROJECT is the folder of the checkout whose files are in the copy already. The copy gets a repository of its own,
# which borrows the original's objects, so nothing that a build does with git can reach the original.
# With COMMIT, the copy is empty, and gets the files of that commit.

original=$1 copy=$2 project=$3 repository=$2/.git
export GIT_OPTIONAL_LOCKS=0 LC_ALL=C

# If git refuses the original, the user's own build gets no answer either.
own=$(git -C "$original" rev-parse --absolute-git-dir 2>/dev/null) || exit 0
common=$(cd "$original" && cd "$(git rev-parse --git-common-dir)" && pwd)

# A linked worktree has a HEAD and an index of its own, and shares the rest.
mkdir -p "$repository/objects/info" "$repository/refs"
for folder in "$common" "$own"; do
    for name in HEAD FETCH_HEAD ORIG_HEAD index config packed-refs shallow refs reftable logs info "$folder"/sharedindex.*; do
        if [ -e "$folder/${name##*/}" ]; then cp -RLpf "$folder/${name##*/}" "$repository"; fi
    done
done
chmod -R u+w "$repository"
printf '%s\n' "$common/objects" >"$repository/objects/info/alternates"
configure() { git config --file "$repository/config" "$@"; }
configure --unset-all core.worktree || true
configure core.bare false
configure core.fsmonitor false
configure gc.auto 0
# The tree is put back between builds, with the same dates but new inodes.
configure core.checkStat minimal
configure core.trustctime false

if [ "$4" ]; then
    rm -f "$repository/index"
    exec git -C "$copy" -c core.hooksPath=/dev/null checkout --quiet --force --no-recurse-submodules --detach "$4"
fi

# Without optional locks, these commands of git only read.
in_original() { git -C "$original" -c core.fsmonitor=false "$@"; }

if [ "$project" != . ]; then
    outside=":(exclude,literal)$project"
    in_original ls-files -z -- ':(glob)**/.git*' "$outside" |
        tar -C "$original" --null --no-recursion --ignore-failed-read -cT - | tar -C "$copy" --skip-old-files -x
    # Outside the project, an empty file stands for each one that is changed or new.
    in_original ls-files -z --modified --others --exclude-standard --directory --no-empty-directory -- "$outside" |
        xargs -0 sh -ec 'original=$1 copy=$2; shift 2; for name; do
            [ -e "$original/$name" ] || continue
            case $name in */) name=${name}untracked ;; esac
            mkdir -p "$(dirname "$copy/$name")" && touch "$copy/$name"
        done' sh "$original" "$copy"
fi

# What differs only because the copy leaves it out does not count as changed.
in_original status --porcelain -z --no-renames --untracked-files=no | sed -zn 's/^.[^ ] //p' | sort -zu >"$repository/changed"
cd "$copy"
git ls-files -z --modified | sort -zu | comm -z -23 - "$repository/changed" | git update-index -z --assume-unchanged --stdin
git update-index -q --unmerged --refresh >/dev/null || true
