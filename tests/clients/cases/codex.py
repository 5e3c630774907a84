from recover_fast.model import Client, Kind
from tests.clients.cases import Case, Expected, Sample

SHOP = "/home/dev/acme-shop"
QUANTITIES = "Make the cart total respect quantities."
LOGO = ("Fix the cart total.", "Is this our logo?")
LOGO_CALLS = ("exec_command", "exec_command", "apply_patch", "view_image")
TROLLEY = ("Fix the cart total.", "Name it Trolley.")
REVIEW = "Review the project with sub-agents."


def case(version, *sessions):
    return Case(
        client=Client.CODEX,
        name=version,
        lay_out=Sample(f"codex/{version}", ".codex"),
        credentials=(".codex/auth.json", ".codex/config.toml"),
        sessions=sessions,
    )


def thread(rest):
    return f"01a2d54e-{rest}"


def one_turn(rest, prompt, cwd=SHOP, **fields):
    return Expected(id=thread(rest), title=prompt, cwd=cwd, prompts=(prompt,), **fields)


CASES = [
    case(
        "0.177.4",
        Expected(
            id=thread("c858-7f31-8c75-56a6b0b6fde8"),
            title=QUANTITIES,
            cwd=SHOP,
            prompts=(QUANTITIES, "List all order numbers."),
            answers=(
                "Let me look at the code.",
                "The total now multiplies price by quantity.",
                "There are 7000 orders.",
            ),
            calls=("exec",) * 4,
            failures=1,
        ),
        Expected(
            id=thread("cb02-7342-8fbd-b1d544d226cd"),
            title="Cart quantities",
            cwd=SHOP,
            prompts=(*LOGO, "Write the changelog."),
            calls=LOGO_CALLS,
        ),
        Expected(
            id=thread("cc36-72f3-9d0c-d19bbd3d61e5"),
            title="Cart quantities",
            cwd=SHOP,
            forked_from=thread("cb02-7342-8fbd-b1d544d226cd"),
            by_reference=True,
            prompts=(*LOGO, "Try a discount instead."),
            calls=LOGO_CALLS,
        ),
        one_turn("cd57-75a1-a196-1d54c0601460", REVIEW, calls=("spawn_agent", "wait_agent")),
        Expected(
            id=thread("cdbe-7202-86e0-59294e27a68c"),
            kind=Kind.SUBAGENT,
            parent=thread("cd57-75a1-a196-1d54c0601460"),
            cwd=SHOP,
            prompts=(),  # Its task is encrypted.
            calls=("spawn_agent", "wait_agent"),
        ),
        Expected(
            id=thread("ce0e-7360-be12-e5cc6da08a8a"),
            kind=Kind.SUBAGENT,
            parent=thread("cdbe-7202-86e0-59294e27a68c"),
            cwd=SHOP,
            prompts=(),  # Its task is encrypted.
            calls=("exec",),
        ),
        Expected(
            id=thread("cf3b-7a70-91d8-c0c62549ad96"),
            cwd=SHOP,
            prompts=(
                "Plan the checkout page.",
                "Which payment methods?",
                "Add gift cards to the plan.",
            ),
            compactions=1,
        ),
        Expected(
            id=thread("d041-7792-9309-8ccdeb8fd30e"),
            title="We need a name for the cart.",
            cwd=SHOP,
            prompts=("We need a name for the cart.", "Name it Trolley."),
            rewound=("Name it Basket.",),
            answers=("Tell me your idea.", "Trolley it is."),
        ),
        one_turn("d1e3-7d63-b691-b9637f6ebd89", "Work on coupons here.", f"{SHOP}-coupons"),
        one_turn(
            "d290-7aa0-974b-2ac0ad31e501",
            "Say hello from the non-ascii folder.",
            "/home/dev/商店 café_v1.2/🛒",
            answers=("Héllo, 世界.",),
        ),
        one_turn("d346-7611-aa72-75a48a2cc11d", "Draft the returns policy.", archived=True),
        one_turn(
            "d3b9-73d3-aaa2-fa3c4b05f8d3",
            "Draft the shipping policy.",
            answers=("Free above fifty.",),
        ),
        one_turn("e281-76b0-8e06-4c601cdcebd4", "Sketch a wishlist."),
    ),
    case(
        "0.120.0",
        Expected(
            id=thread("fc16-7a82-b33d-0618c7de6cf0"),
            cwd=SHOP,
            prompts=TROLLEY,
            rewound=("Name it Basket.",),
            answers=("The total now multiplies price by quantity.", "Trolley it is."),
            calls=("exec_command", "apply_patch"),
        ),
        Expected(
            id=thread("fdad-7690-8c21-2a6dabd44250"),
            cwd=SHOP,
            forked_from=thread("fc16-7a82-b33d-0618c7de6cf0"),
            prompts=(*TROLLEY, REVIEW),
            rewound=("Name it Basket.",),
            calls=("exec_command", "apply_patch", "spawn_agent"),
        ),
        Expected(
            id=thread("fe3c-7ee0-860e-a2f061d40615"),
            kind=Kind.SUBAGENT,
            parent=thread("fdad-7690-8c21-2a6dabd44250"),
            cwd=SHOP,
            prompts=("Audit cart.py for bugs.",),
        ),
    ),
    case(
        "0.46.0",
        Expected(
            id="01a2d54f-0b88-79c1-a69a-76b54dca8546",
            title=QUANTITIES,
            cwd=SHOP,
            prompts=(QUANTITIES, "Anything left to do?"),
            answers=("The total now multiplies price by quantity.", "Only tests."),
            calls=("shell", "apply_patch"),
        ),
    ),
]
