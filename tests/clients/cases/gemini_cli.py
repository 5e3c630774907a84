from recover_fast.model import Client, Kind
from tests.clients.cases import Case, Expected, Fixture, Sample, Starts

SHOP = "/home/devb/acme-shop"
CART = ("Add quantities to the cart.", "Write the notes.")
CART_ANSWERS = (
    "Looking at the project.",
    "The total now multiplies by quantity.",
    "Notes written.",
)
SHELL = "run_shell_command"
CART_CALLS = (SHELL, "read_file", SHELL, "replace", "read_file")
CREDENTIALS = tuple(
    f".gemini/{name}"
    for name in (
        "oauth_creds.json",
        "gemini-credentials.json",
        "mcp-oauth-tokens.json",
        "a2a-oauth-tokens.json",
        "google_accounts.json",
        "settings.json",
        ".env",
    )
)

CASES = [
    Case(
        client=Client.GEMINI_CLI,
        name="0.72.0",
        lay_out=Sample("gemini-cli/0.72.0", ".gemini"),
        credentials=CREDENTIALS,
        sessions=(
            Expected(
                id="a32d5119-b980-49c2-9452-c9a21ead4925",
                title=CART[0],
                cwd=SHOP,
                prompts=CART,
                answers=CART_ANSWERS,
                thoughts=1,
                calls=(*CART_CALLS, SHELL, "write_file"),
                failures=2,
            ),
            Expected(
                id="25873369-808a-44c5-8699-8220d92b2353",
                title="Count Python files",
                cwd=SHOP,
                prompts=("Have a subagent count the Python files.",),
                calls=("invoke_agent",),
            ),
            Expected(
                id="0774879f-a9df-4067-8ea3-26b527b43948",
                kind=Kind.SUBAGENT,
                parent="25873369-808a-44c5-8699-8220d92b2353",
                title="Count the Python files.",
                cwd=SHOP,
                prompts=("Count the Python files.",),
                calls=(SHELL, "complete_task"),
            ),
            Expected(
                id="3a2a4c0b-8c7c-4f23-8772-3d05eebc1953",
                title=Starts("<state_snapshot>"),
                cwd=SHOP,
                prompts=("Suggest a name for the library.", "Shorter.", "Use Cart."),
                rewound=("Name it Basket.", "Trigger an error."),
                answers=(Starts("Trolley."), "Cart.", "Cart it is."),
                compactions=1,
            ),
        ),
    ),
    Case(
        client=Client.GEMINI_CLI,
        name="0.36.0",
        lay_out=Sample("gemini-cli/0.36.0", ".gemini"),
        sessions=(
            Expected(
                id="87bf3a8a-2607-4128-804d-8b5cd88e833d",
                title="Cart quantities",
                cwd=SHOP,
                prompts=CART,
                answers=CART_ANSWERS,
                thoughts=1,
                calls=(*CART_CALLS, "write_file"),
                failures=2,
            ),
        ),
    ),
    Case(
        client=Client.GEMINI_CLI,
        name="hashed-folder",
        lay_out=Fixture("gemini-cli/early", ".cache/.gemini"),
        sessions=(
            Expected(
                id="11111111-aaaa-4aaa-8aaa-111111111111",
                title="What grows here?",
                cwd="/home/ann/garden",
                prompts=("What grows here?",),
                calls=("read_file",),
            ),
            Expected(
                id="22222222-bbbb-4bbb-8bbb-222222222222",
                title="Spring plan",
                cwd="/home/ann/garden",
                prompts=("What grows here?", 'Plan for "spring", 春天.'),
                calls=("read_file",),
            ),
        ),
    ),
]
