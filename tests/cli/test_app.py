from scenes import cli

from lfgraph.cli.app import GROUPS, app


def test_the_help_lists_every_command_under_its_task():
    sections = dict(part.split(":\n", 1) for part in cli("--help").output.split("\n\n")[3:])
    assert list(sections) == list(GROUPS) and "  detect " in sections["Start here"]
    for command in app.registered_commands:
        assert sum(f"\n  {command.name} " in f"\n{text}" for text in sections.values()) == 1
