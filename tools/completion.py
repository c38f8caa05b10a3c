from typing import Annotated, Literal

from typer import Argument

from tomokit_tools._options import Output

EXAMPLE = """
tomokit completion bash -o tomokit.bash
source ./tomokit.bash
"""


def main(
    shell: Annotated[Literal["bash", "zsh", "fish"], Argument(metavar="bash|zsh|fish", help="The shell.")],
    output: Output = None,
) -> None:
    """Write the script that lets a shell complete the commands.

    The script completes the commands' names, their options, the options' fixed values and paths, without starting
    Python. Source it from ~/.bashrc, from ~/.zshrc after compinit, or from ~/.config/fish/config.fish. Write it again
    after an upgrade.
    """
    from tomokit.io.output import open_output
    from tomokit_tools._completion import completion_script

    with open_output(output) as file:
        file.write(completion_script(shell).encode())
