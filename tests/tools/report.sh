# shellcheck shell=sh
# vmm report, and its page in a real browser. CHROMIUM names the browser if it is not on PATH.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

saved=$SOURCES/tests/results
browser=${CHROMIUM:-$(command -v chromium || echo chromium-browser)}
cp "$SOURCES/tests/support/report_probe.html" .

# Makes a page from these results and prints what the browser finds in it.
open_report() {
    vmm report "$@" >report.html || return
    set -- --headless --disable-gpu --disable-quic --no-first-run --disable-background-networking \
        --disable-component-update --disable-sync --allow-file-access-from-files \
        --user-data-dir="$(mktemp -d -p "$scratch")"
    if [ "$(id -u)" -eq 0 ]; then set -- "$@" --no-sandbox; fi
    timeout 120 "$browser" "$@" --dump-dom "file://$PWD/report_probe.html"
}

check 'fresh results open in a browser, with every bar and cell, and fit a wide or a narrow window'
vmm bench --attempts=9 --format=json >bench.json
vmm matrix --format=json >matrix.json
run open_report bench.json matrix.json
stdout_has "bars: $(jq '[.arms[] | select(.ticks_median)] | length' bench.json);"
stdout_has "cells: $(jq '.cells | length' matrix.json);"
for fact in 'results: 2;' 'dearer is longer: true;' 'overflows: false;' 'foreign: 0;'; do stdout_has "$fact"; done

check 'several hosts share the charts, even two with the same name'
run open_report "$saved"/v1-*.json "$saved/v1-bench-pvm.json"
for fact in 'results: 5;' 'getpid bars: 3;' 'overflows: false;'; do stdout_has "$fact"; done

check 'markup in any string, key or file name stays text'
markup='"><img src=x onerror=f()></style><script>'
for kind in bench-pvm matrix-raw; do
    jq --arg markup "$markup" '.kind as $kind | walk(if type == "string" then . + $markup else . end) |
        .kind = $kind | .host.mitigations[$markup] = $markup' "$saved/v1-$kind.json" >"<img src=x>$kind"
done
run open_report ./*bench-pvm ./*matrix-raw
for fact in 'results: 2;' 'foreign: 0;' 'markup as text: true;' 'overflows: false;'; do stdout_has "$fact"; done

check 'a result may come through a pipe'
run sh -c 'vmm report - <bench.json'
status_is 0
stdout_has 'standard input'

check 'one bad file among good ones gives one line and no page'
jq '.format_version += 1' bench.json >newer.json
head -c 2000 bench.json >cut.json
iconv -t UTF-16 bench.json >wide.json
vmm --format=json --code 90 >run.json
for case in 'newer.json:upgrade vmm' 'cut.json:not valid JSON' wide.json:UTF-16 'run.json:result of vmm run' \
    'absent.json:No such file' '.:Is a directory' '/dev/zero:limit of 32 MiB'; do
    run vmm report bench.json "${case%%:*}"
    is_refused "${case#*:}"
done
run vmm report
is_refused 'no result was given'
run sh -c 'vmm report bench.json >/dev/full'
is_refused 'No space left'

finish
