from recover_fast.model import Client, Kind
from tests.clients.cases import Case, Expected, Fixture, Sample, Starts

EXTENSION = "Library/Application Support/Cursor/User/globalStorage/saoudrizwan.claude-dev"
SHED = "/home/ann/shed"

CASES = [
    Case(
        client=Client.CLINE,
        name="cli",
        lay_out=Sample("cline"),
        credentials=(
            ".cline/data/secrets.json",
            ".cline/data/globalState.json",
            ".cline/data/settings/providers.json",
            ".cline/data/settings/cline_mcp_settings.json",
        ),
        sessions=(
            Expected(
                id="1784094124598_rruoq",
                title=Starts("can you update @apps/"),
                cwd="/Users/example/dev/cline",
                forked_from="1784094053271_p8pzo",
                prompts=(
                    Starts("can you update @apps/"),
                    "can you make the filter icon smaller?",
                    Starts("awesome! the Sessions button"),
                    Starts("can you also rmove that spacing"),
                    "hello",
                ),
                thoughts=0,
                calls=11,
            ),
        ),
    ),
    Case(
        client=Client.CLINE,
        name="no-manifest",
        lay_out=Sample("more/cline"),
        sessions=(
            Expected(
                id="fixture-success-01",
                title="Inspect the README and summarize it.",
                cwd=None,
                prompts=("Inspect the README and summarize it.",),
                answers=("The README describes a small test fixture project.",),
                thoughts=1,
                calls=("read_files",),
            ),
        ),
    ),
    Case(
        client=Client.CLINE,
        name="subagent-and-resumed-task",
        lay_out=Fixture("cline/data", ".cline/data"),
        sessions=(
            Expected(
                id="1772359200000_ab12c",
                title="Paint stock",
                cwd=SHED,
                prompts=("Check the paint.",),
                calls=("spawn_agent",),
                failures=1,
            ),
            Expected(
                id="1772359200000_ab12c__scout",
                kind=Kind.SUBAGENT,
                parent="1772359200000_ab12c",
                title="List the tins.",
                cwd=SHED,
                prompts=("List the tins.",),
            ),
            Expected(
                id="1772359500000",
                title="Sweep the floor.",
                cwd=SHED,
                prompts=("Sweep the floor.", "Now mop it."),
                answers=("Swept.", "Mopped."),
                calls=("list_files",),
            ),
        ),
    ),
    Case(
        client=Client.CLINE,
        name="tasks",
        lay_out=Fixture("cline/extension", EXTENSION),
        credentials=(f"{EXTENSION}/settings/cline_mcp_settings.json",),
        sessions=(
            Expected(
                id="1772359200000",
                title="Sort the tools",
                cwd="/home/ann/workshop",
                prompts=("Sort @/tools.txt", "Write it yourself."),
                answers=("Sorting.", "The list is sorted."),
                thoughts=1,
                calls=("execute_command", "write_to_file"),
                failures=1,
            ),
            Expected(
                id="1772359300000",
                title="Oil the hinge.",
                cwd=SHED,
                prompts=("Oil the hinge.", "The top one."),
                answers=("Which hinge?", "Oiled."),
                thoughts=1,
                calls=("read_file",),
                failures=1,
            ),
            Expected(
                id="1772359400000",
                title="Count the nails.",
                cwd=None,
                prompts=("Count the nails.",),
                answers=("Forty.",),
                calls=("execute_command",),
            ),
        ),
    ),
]
