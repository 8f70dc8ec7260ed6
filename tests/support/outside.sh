# shellcheck shell=sh
# Following the docs as a new user would, in a folder outside the checkout. It goes after check.sh.

# block PAGE LANGUAGE: prints the page's first code block in that language.
block() {
    sed -n "/^\`\`\`$2\$/,\$p" "$1" | sed '1d; /^```$/,$d'
}

# write_first_guest PAGE: writes the files of the guide to guests into the current folder.
write_first_guest() {
    block "$1" c >gate.c
    block "$1" cmake >CMakeLists.txt
}
