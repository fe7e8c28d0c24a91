"""Run a command that sees only one of the tests' drivers.

python -m tests.support.on_driver swiftshader gpuspv devices
"""

import os

import click

from tests.support.tools import DRIVERS, environment


@click.command(help=__doc__, context_settings={"allow_interspersed_args": False})
@click.argument("driver", type=click.Choice(list(DRIVERS)))
@click.argument("command", nargs=-1, required=True)
def main(driver, command):
    os.execvpe(command[0], command, environment(driver))


if __name__ == "__main__":
    main()
