# Prints its arguments quoted for the shell, with each @FILE replaced by the words in it, read as GCC reads them.

function put(word, depth, for_linker) {
    if (depth < 16 && word ~ /^@/ && expand(substr(word, 2), depth, for_linker))
        return
    if (depth < 16 && word ~ /^-Wl,@[^,]*$/ && expand(substr(word, 6), depth, 1))
        return
    if (for_linker && (word ~ /^-/ || word !~ /\.(o|obj|a)$/))
        printf "-Xlinker "
    gsub(/'/, "'\"'\"'", word)
    printf "'%s' ", word
}

function expand(file, depth, for_linker,    status, lines, count, n, line, at, c, word, begun, quote, escaped) {
    while ((status = (getline line <file)) > 0)
        lines[++count] = line "\n"
    close(file)
    for (n = 1; n <= count; n++) {
        line = lines[n]
        for (at = 1; (c = substr(line, at, 1)) != ""; at++) {
            if (escaped) {
                word = word c
                escaped = 0
            } else if (c == "\\") {
                escaped = begun = 1
            } else if (quote != "") {
                if (c == quote) quote = ""
                else word = word c
            } else if (c == "'" || c == "\"") {
                quote = c
                begun = 1
            } else if (!index(" \t\r\n\f\v", c)) {
                word = word c
                begun = 1
            } else if (begun) {
                put(word, depth + 1, for_linker)
                word = ""
                begun = 0
            }
        }
    }
    return status == 0
}

BEGIN {
    for (i = 1; i < ARGC; i++)
        put(ARGV[i], 0, 0)
}
