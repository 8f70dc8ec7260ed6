# shellcheck shell=sh
# The whole matrix in each format, as read by the programs that the format is for.
# shellcheck source=tests/support/check.sh
. "$(dirname "$0")/../support/check.sh"

holds() { jq -e "$1" "$2" >/dev/null; }

check 'the JSON has every promised field in every cell, and each cell really ran'
vmm matrix --format=json >matrix.json
assert holds '.format_version == 1 and .kind == "matrix" and .raw == false and .host.kvm_usable' matrix.json
assert holds '.cells | all(.name == "\(.vendor)/\(.mode)/cpl\(.cpl)/\(.instruction)/\(.condition)" and .ok and
    .expected == .observed and (.decided_by | IN("cpu", "kvm", "vmm")) and (.exits | add) > 0)' matrix.json
cells=$(jq '.cells | length' matrix.json)

check 'a deviation shows in its words and in its fields'
vmm matrix --raw --format=json >raw.json
assert holds '.raw and .unexpected > 0 and (.cells | all(.ok == (.expected == .observed)))' raw.json
assert holds '.cells | map(select(.ok | not)) | all(has("differences"))' raw.json
deviations=$(jq .unexpected raw.json)

check 'prove reads the TAP'
run prove --exec 'vmm matrix --format=tap' '*'
status_is 0
stdout_has "Tests=$cells,"
run prove --exec 'vmm matrix --raw --format=tap' '*'
status_is 1
stdout_has "Tests: $cells Failed: $deviations"
stdout_lacks 'Parse errors'

check 'an XML parser reads the JUnit'
vmm matrix --raw --format=junit >raw.xml
run xmllint --xpath 'concat(count(//testcase), " ", count(//failure), " ", //testsuite/@failures)' raw.xml
stdout_is "$cells $deviations $deviations"

check 'CSV and Markdown have a row for each cell'
assert [ "$(vmm matrix --format=csv | grep -c ',true$')" -eq "$cells" ]
assert [ "$(vmm matrix --format=markdown | grep -c '| yes |')" -eq "$cells" ]

check 'the default view fits a terminal'
run vmm matrix
assert [ "$(wc -L <"$OUT")" -le 80 ]
assert [ "$(wc -l <"$OUT")" -le 40 ]
assert grep -q '^\* *sysenter/plain .*to SYSENTER_EIP  *#UD$' "$OUT"

check 'colour is for a terminal without NO_COLOR'
run env TERM=xterm NO_COLOR= script -qec 'vmm matrix --instruction=sysenter' /dev/null
stdout_has "$(printf '\033[')"
run env TERM=xterm NO_COLOR=1 script -qec 'vmm matrix --instruction=sysenter' /dev/null
stdout_lacks "$(printf '\033')"

finish
