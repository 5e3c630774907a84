from functools import partial

from recover_fast.model import Client, Kind
from tests.clients.cases import Expected, Fixture, Sample, Starts, case_of
from tests.clients.databases import build

DATA = ".local/share/opencode"
CREDENTIALS = (f"{DATA}/auth.json", f"{DATA}/mcp-auth.json")
SHOP = "/home/devb/acme-shop"


def upgraded(home):
    return build(home / DATA / "opencode.db", "opencode/schema.sql", "opencode/upgraded.sql")


def cart(session_id, shell, title="Cart quantities"):
    return Expected(
        id=session_id,
        title=title,
        cwd=SHOP,
        prompts=("Add quantities to the cart.", "Write the notes."),
        calls=(shell, "read", shell, "edit", "read", shell, "write"),
        failures=2,
        thoughts=1,
    )


def file_count(parent, child, spawn, shell):
    return (
        Expected(
            id=parent,
            title="Python file count",
            cwd=SHOP,
            prompts=("Have a subagent count the Python files.",),
            calls=(spawn,),
        ),
        Expected(
            id=child,
            title=Starts("Count Python files"),
            cwd=SHOP,
            kind=Kind.SUBAGENT,
            parent=parent,
            prompts=("Count the Python files.",),
            calls=(shell,),
        ),
    )


def library(session_id, rewound=()):
    return Expected(
        id=session_id,
        title="Library name",
        cwd=SHOP,
        prompts=("Suggest a name for the library.", "Shorter.", "Use Cart.", "Trigger an error."),
        answers=("Trolley.", "Cart.", "Cart it is."),
        rewound=rewound,
        compactions=1,
    )


case = partial(case_of, Client.OPENCODE, CREDENTIALS)


CASES = [
    case(
        "upgraded",
        upgraded,
        Expected(
            id="ses_both",
            title="Oven timer",
            cwd="/src/bakery",
            prompts=("Add a timer.", "Make it ring."),
            answers=("It counts down now.",),
            calls=("bash",),
            failures=1,
            compactions=1,
        ),
        Expected(
            id="ses_undone", archived=True, prompts=("Order rye.",), rewound=("Order spelt too.",)
        ),
        Expected(
            id="ses_rows",
            title="Grind finer.",
            cwd="/src/mill",
            forked_from="ses_both",
            prompts=("Grind finer.",),
            answers=("The stones are closer.",),
            calls=("edit", "shell"),
            thoughts=1,
        ),
    ),
    case(
        "early-tree",
        Fixture("opencode/early", DATA),
        Expected(
            id="ses_early",
            title="Watering plan",
            cwd="/src/garden",
            prompts=("When do the ferns need water?",),
            answers=("Every day.",),
            calls=("read",),
        ),
    ),
    case(
        "2.2.5",
        Sample("opencode/2.2.5", DATA),
        cart("ses_d2a6dc748ffeJdoKr92uk7fU7E", "shell"),
        *file_count(
            "ses_d2a6dba83ffewWjiLMrDyQh6LG", "ses_d2a6db69fffewg5jXvSjCk1tnv", "subagent", "shell"
        ),
        library("ses_d2a6da21fffeePwS0mkPY7xVQ7"),
        Expected(
            id="ses_d2a6db241ffeg6hYAqqTfg4k2z",
            title="Python file count (fork #1)",
            forked_from="ses_d2a6dba83ffewWjiLMrDyQh6LG",
            prompts=("Have a subagent count the Python files.", "Thanks."),
            calls=("subagent",),
        ),
    ),
    case(
        "1.19.5",
        Sample("opencode/1.19.5", DATA),
        cart("ses_d2a74b11dffe3sg4k99ZSkeq1n", "bash"),
        *file_count(
            "ses_d2a7495d0ffeSjz640huEb41Zv", "ses_d2a748fa4ffeN2tB1KdZb8LPH5", "task", "bash"
        ),
        library("ses_d2a747114ffe2T2vTltioSEbq7", rewound=("Name it Basket.",)),
        cart("ses_d2a746479ffeqnEhWvYIQ0Bf1Z", "bash", "Cart quantities (fork #1)"),
        Expected(
            id="ses_d2a7377a1ffeeUAT3ZKDRkqvao",
            title=Starts("New session"),
            prompts=("List the files.",),
            calls=("bash",),
        ),
    ),
    case(
        "1.1.65",
        Sample("opencode/1.1.65", DATA),
        cart("ses_d2a744b88ffeI67mTnsYKXoSCO", "bash"),
        *file_count(
            "ses_d2a743effffe8dCUgqbCCQhQkX", "ses_d2a743e44ffeiZtgDZZ0tQ0w6O", "task", "bash"
        ),
    ),
]
