"""Finds the commands and gives each the options that all share."""

import dataclasses
import functools
import importlib
import inspect
import os
import pkgutil
from collections.abc import Callable, Iterable
from typing import Annotated, Any

import typer

from tomokit import __version__
from tomokit.runtime.threads import set_threads, thread_count
from tomokit_tools._stderr import start_reporting

SETTINGS: dict[str, Any] = {
    "rich_markup_mode": None,  # rich would double the time of --help
    "pretty_exceptions_enable": False,
    "context_settings": {"help_option_names": ["-h", "--help"], "max_content_width": 110},
}

HOUSEKEEPING = ("completion", "precompile")  # these run only as `tomokit NAME`


def command_names() -> list[str]:
    modules = pkgutil.iter_modules([os.path.dirname(__file__)])
    return sorted(module.name.replace("_", "-") for module in modules if not module.name.startswith("_"))


def invocation(name: str) -> str:
    return f"tomokit {name}" if name in HOUSEKEEPING else name


def limit_threads(count: int | None) -> None:
    """Call this before NumPy or polars is imported: they read these variables once."""
    set_threads(count)
    set_threads(thread_count())
    os.environ["POLARS_MAX_THREADS"] = str(thread_count())
    for variable in ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS", "OMP_NUM_THREADS"):
        os.environ[variable] = "1"  # a threaded BLAS changes the last bits with the thread count


def _show_version(asked: bool) -> None:
    if asked:
        print(f"tomokit {__version__}")
        raise typer.Exit


Version = Annotated[bool, typer.Option("--version", is_eager=True, callback=_show_version, help="Show the version.")]


@dataclasses.dataclass(frozen=True)
class _Common:
    threads: Annotated[
        int | None,
        typer.Option(
            min=1,
            max=1024,
            metavar="N",
            help="Number of threads; the result does not depend on it.",
            show_default="SLURM_CPUS_PER_TASK, else OMP_NUM_THREADS, else the CPU affinity",
        ),
    ] = None
    quiet: Annotated[bool, typer.Option("--quiet", "-q", help="Report only warnings and errors.")] = False
    version: Version = False

    def apply(self, name: str) -> None:
        limit_threads(self.threads)
        start_reporting(name, self.quiet)


def _with_shared_options(name: str, main: Callable[..., None]) -> Callable[..., None]:
    """Spread each parameter whose type is a dataclass into one option a field, and add the common ones."""
    own = inspect.signature(main).parameters
    groups: dict[str, Any] = {key: p.annotation for key, p in own.items() if dataclasses.is_dataclass(p.annotation)}
    parameters = [parameter for key, parameter in own.items() if key not in groups]
    for group in (*groups.values(), _Common):
        parameters += inspect.signature(group).parameters.values()

    @functools.wraps(main)
    def run(**values: Any) -> None:
        def gather(group: Any) -> Any:
            return group(**{field.name: values.pop(field.name) for field in dataclasses.fields(group)})

        gather(_Common).apply(name)
        gathered = {key: gather(group) for key, group in groups.items()}
        main(**gathered, **values)

    flat = [parameter.replace(kind=inspect.Parameter.KEYWORD_ONLY) for parameter in parameters]
    run.__signature__ = inspect.Signature(flat)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in flat}
    return run


def command_module(name: str) -> Any:
    """A module with `main`, whose docstring is the help, and `EXAMPLE`, shell lines that run in an empty folder."""
    return importlib.import_module(f"{__package__}.{name.replace('-', '_')}")


def _add_commands(app: typer.Typer, names: Iterable[str]) -> Any:
    for name in names:
        module = command_module(name)
        example = "\n".join(f"  {line}" for line in module.EXAMPLE.strip().splitlines())
        register = app.command(
            name,
            short_help=module.main.__doc__.splitlines()[0],
            epilog=f"\b\nExample:\n{example}",
            context_settings=SETTINGS["context_settings"],
        )
        register(_with_shared_options(name, module.main))
    return typer.main.get_command(app)


def build_command(name: str) -> Any:
    """One command, without importing the others."""
    return _add_commands(typer.Typer(add_completion=False, **SETTINGS), [name])


def build_suite() -> Any:
    """`tomokit`, with every command under it."""
    app = typer.Typer(add_completion=False, no_args_is_help=True, **SETTINGS)

    @app.callback()
    def tomokit(version: Version = False) -> None:
        """Recover space from sequencing alone. Each command also runs under its own name."""

    return _add_commands(app, command_names())
