"""Completion scripts that list every option, because starting Python at each tab would be slow."""

import shlex
from collections.abc import Iterator
from typing import Any, Literal, NamedTuple, get_args, get_origin

from tomokit_tools._commands import HOUSEKEEPING, build_suite


class _Flag(NamedTuple):
    name: str
    help: str
    takes_value: bool
    choices: str


BASH = """\
_tomokit() {
    local name=${1##*/} flags
    if [[ $name == tomokit ]]; then
        if ((COMP_CWORD == 1)); then
            COMPREPLY=($(compgen -W '%(names)s' -- "$2"))
            return
        fi
        name=${COMP_WORDS[1]}
    fi
    case "$name $3" in
%(choices)s
    esac
    case $name in
%(flags)s
    esac
    COMPREPLY=()
    [[ $2 != -* ]] || COMPREPLY=($(compgen -W "$flags" -- "$2"))
}
complete -o default -F _tomokit %(programs)s
"""
ZSH = """\
_tomokit() {
    local name=${words[1]:t}
    if [[ $name == tomokit ]]; then
        if ((CURRENT == 2)); then
            compadd %(names)s
            return
        fi
        name=${words[2]}
    fi
    case "$name ${words[CURRENT-1]}" in
%(choices)s
    esac
    [[ $PREFIX == -* ]] || { _files; return }
    case $name in
%(flags)s
    esac
}
compdef _tomokit %(programs)s
"""


def completion_script(shell: str) -> str:
    commands = build_suite().commands
    flags = {name: list(_flags(command)) for name, command in commands.items()}
    if shell == "fish":
        return "".join(_fish(name, commands[name].short_help, own) for name, own in flags.items())
    template, offer, remember = {
        "bash": (BASH, "COMPREPLY=($(compgen -W '{}' -- \"$2\"))", "flags='{}'"),
        "zsh": (ZSH, "compadd -- {}", "compadd -- {}"),
    }[shell]
    return template % {
        "names": " ".join(commands),
        "programs": " ".join(["tomokit", *(name for name in commands if name not in HOUSEKEEPING)]),
        "choices": "\n".join(
            f"        '{name} {flag.name}') {offer.format(flag.choices)}; return ;;"
            for name, own in flags.items()
            for flag in own
            if flag.choices
        ),
        "flags": "\n".join(
            f"        {name}) {remember.format(' '.join(flag.name for flag in own))} ;;" for name, own in flags.items()
        ),
    }


def _flags(command: Any) -> Iterator[_Flag]:
    for option in command.params:
        if option.param_type_name == "option":
            kind = option.type_descriptor.annotation
            choices = " ".join(map(str, get_args(kind))) if get_origin(kind) is Literal else ""
            for name in (*option.opts, *option.secondary_opts):
                yield _Flag(name, option.help or "", not option.is_flag, choices)
    yield _Flag("--help", "Show the help.", False, "")


def _fish(name: str, summary: str, flags: list[_Flag]) -> str:
    lines = [["tomokit", "-f", "-n", "__fish_use_subcommand", "-a", name, "-d", summary]]
    for flag in flags:
        words = ["-l" if flag.name.startswith("--") else "-s", flag.name.lstrip("-"), "-d", flag.help]
        words += ["-x", "-a", flag.choices] if flag.choices else ["-r"] * flag.takes_value
        lines.append(["tomokit", "-n", f"__fish_seen_subcommand_from {name}", *words])
        if name not in HOUSEKEEPING:
            lines.append([name, *words])
    return "".join(f"complete -c {shlex.join(line)}\n" for line in lines)
