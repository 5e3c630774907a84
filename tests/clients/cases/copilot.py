from recover_fast.model import Client
from tests.clients.cases import Case, Expected, Fixture, Sample

SHOP = "/home/devb/acme-shop"
NAMING = "Suggest a name for the library."
COUNTING = "Have a subagent count the Python files."

CASES = [
    Case(
        client=Client.COPILOT,
        name="1.0.102",
        lay_out=Sample("copilot/1.0.102", ".copilot"),
        credentials=(
            ".copilot/config.json",
            ".copilot/mcp-config.json",
            ".copilot/mcp-oauth-config/server.json",
            ".copilot/mcp-secrets/server.json",
        ),
        sessions=(
            Expected(
                id="2a8982ca-6453-4b75-ab2f-66c5a79e26c8",
                title="Cart quantities",
                cwd=SHOP,
                prompts=("Add quantities to the cart.", "Write the notes."),
                thoughts=1,
                calls=("bash", "view", "bash", "edit", "view", "bash", "create"),
                failures=2,
            ),
            Expected(
                id="cd25aef7-ecf5-4062-b9e8-365eb984baba",
                title=COUNTING,
                cwd=SHOP,
                prompts=(COUNTING,),
                answers=("There is one Python file.",),
                calls=("task",),
                inline_prompts=("Count the Python files.",),
                inline_calls=1,
            ),
            Expected(
                id="54d39c46-4c82-4333-a53e-f67a505b2978",
                title=NAMING,
                cwd=SHOP,
                prompts=(NAMING, "Shorter.", "Use Cart.", "Trigger an error."),
                answers=("Trolley.", "Cart.", "Cart it is."),
                compactions=1,
            ),
        ),
    ),
    Case(
        client=Client.COPILOT,
        name="flat-and-history",
        lay_out=Fixture("copilot/early", ".copilot"),
        sessions=(
            Expected(
                id="33333333-cccc-4ccc-8ccc-333333333333",
                title="Run the tests.",
                cwd=None,
                prompts=("Run the tests.",),
                calls=("bash",),
                failures=1,
            ),
            Expected(
                id="44444444-dddd-4ddd-8ddd-444444444444",
                title="Show the notes.",
                prompts=("Show the notes.",),
                answers=("There are none.",),
                calls=("view",),
                failures=1,
            ),
            Expected(
                id="55555555-eeee-4eee-8eee-555555555555",
                title="Find my notes.",
                prompts=("Find my notes.", "Then start some."),
                answers=("There are none.", "Started."),
                calls=("view",),
            ),
        ),
    ),
]
