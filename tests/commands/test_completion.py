import shlex
import shutil

import pytest

# Each prints the shell's offers for a line, one a row. zsh's helpers exist only inside its line editor.
ASK = {
    "bash": """source ./script; read -ra COMP_WORDS <<< "$1"; COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
        function=$(complete -p "${COMP_WORDS[0]}" | grep -o '_tomokit')
        $function "${COMP_WORDS[0]}" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"; printf '%s\\n' "${COMPREPLY[@]}" """,
    "zsh": """autoload compinit; compinit -uD; source ./script; words=(${=1}) CURRENT=${#words} PREFIX=${words[-1]}
        compadd() { print -l -- ${(M)@:#$PREFIX*} }; _files() { }; $_comps[${words[1]}]""",
    "fish": "source ./script; complete --do-complete $argv[-1] | cut -f1",
}


@pytest.mark.parametrize("program", ASK)
def test_names_options_and_values_are_completed(shell, program):
    if not shutil.which(program):
        pytest.skip(f"no {program} on PATH")
    shell(f"tomokit completion {program} -o script; touch edges.tsv")

    def offers(line):
        return set(shell(f"HOME=$PWD {shlex.join([program, '-c', ASK[program], 'ask', line])}").stdout.split())

    assert offers("tomokit simul") == {"simulate-graph", "simulate-volume"}
    assert offers("embed --meth") == offers("tomokit embed --meth") == {"--method"}
    assert offers("embed --method s") == {"smle", "spectral"}
    assert offers("load-sections --no-c") == {"--no-check-mask"}
    assert offers("embed edg") == ({"edges.tsv"} if program == "fish" else set())  # the others fall back on paths
