from recover_fast.model import Client, Kind
from tests.clients.cases import Case, Expected, Sample

SHOP = "/home/dev/acme-shop"
QUANTITIES = "Make the cart total respect quantities."
RESUMED = (QUANTITIES, "Anything left to do?")
ORDERS = (QUANTITIES, "Is this our logo?", "List all order numbers.")
AUDIT = "Audit cart.py for bugs."
CODING = ("Read", "Bash", "Edit", "Write", "Bash")
DELEGATING = ("Read", "Bash", "Edit", "Task")
REVIEW = "99a0044d-ed22-48d6-99c7-e38abc602a94"
FLAT = "561cacd2-6e9e-4781-aa72-367b33c477bc"
EMPTY = "e9044740-c342-435f-a3ee-002dca8d9d6f"


def case(version, *sessions):
    return Case(
        client=Client.CLAUDE_CODE,
        name=version,
        lay_out=Sample(f"claude-code/{version}", ".claude"),
        credentials=(".claude/.credentials.json", ".claude/settings.json", ".claude.json"),
        sessions=sessions,
    )


def subagent(agent_id, parent, *prompts, calls=()):
    return Expected(
        id=agent_id, kind=Kind.SUBAGENT, parent=parent, cwd=SHOP, prompts=prompts, calls=calls
    )


def one_turn(session_id, cwd, prompt, answer):
    return Expected(id=session_id, title=prompt, cwd=cwd, prompts=(prompt,), answers=(answer,))


CASES = [
    case(
        "2.1.358",
        Expected(
            id="c7a63e0b-bef5-4a5b-91ed-10c926bcb437",
            title="Cart quantities",
            cwd=SHOP,
            prompts=("Fix the cart total.", "Name it Trolley."),
            rewound=("Name it Basket.",),
            thoughts=1,
            calls=CODING,
            failures=1,
        ),
        Expected(
            id="17d8af5b-e237-4de0-b9ea-e1eaabd34cb8",
            title="Fix the cart total. (Branch)",
            cwd=SHOP,
            forked_from="c7a63e0b-bef5-4a5b-91ed-10c926bcb437",
            prompts=("Fix the cart total.", "Name it Trolley.", "Sketch a wishlist."),
            calls=CODING,
            failures=1,
        ),
        Expected(
            id="506ec77e-7653-4a91-8590-6e58a5a2ee0d",
            title=QUANTITIES,
            cwd=SHOP,
            prompts=ORDERS,
            calls=(*CODING, "Read", "Bash"),
            failures=1,
        ),
        Expected(
            id="34aab9a5-6e2a-41dc-83cc-388a38de0613",
            cwd=SHOP,
            prompts=(*ORDERS, "Try a discount instead."),
            calls=(*CODING, "Read", "Bash"),
            failures=1,
        ),
        Expected(
            id=REVIEW,
            cwd=SHOP,
            prompts=("Review the project with helpers.",),
            calls=("Agent", "Agent"),
        ),
        subagent("a340278b2f7094365", REVIEW, AUDIT, calls=("Agent",)),
        subagent("a0f43609d223bfc27", REVIEW, "Check the README wording."),
        subagent(
            "a152bbbad58632e7d", "a340278b2f7094365", "Count the lines of cart.py.", calls=("Bash",)
        ),
        Expected(
            id="ac162bdc-ef51-43ae-a4a4-4103cd90a4a7",
            cwd=SHOP,
            prompts=(
                "Plan the checkout page.",
                "Which payment methods?",
                "Add gift cards to the plan.",
            ),
            answers=("Address, then payment.", "Card and invoice.", "Gift cards added."),
            compactions=1,
        ),
        one_turn(
            "bfc49d0b-56ea-4202-bbea-25a6d2e3a7ae",
            f"{SHOP}-coupons",
            "Work on coupons here.",
            "On the coupons branch.",
        ),
        one_turn(
            "b8275bb8-891c-4df0-9f67-dc22dee8bd85",
            f"{SHOP}/.claude/worktrees/tax-fix",
            "Start on the tax fix.",
            "In a managed worktree.",
        ),
        one_turn(
            "4aedf6a2-9aa3-4407-8381-ae9fbed458a2",
            "/home/dev/商店 café_v1.2/🛒",
            "Say hello from the non-ascii folder.",
            "Héllo, 世界.",
        ),
        one_turn(
            "91bcd62f-76e4-42e3-920f-32ea0bd64625",
            "/home/dev" + "".join(f"/very-long-folder-name-{n:02}" for n in range(10)),
            "Say hello from the long-path folder.",
            "Héllo, 世界.",
        ),
    ),
    case(
        "2.1.22",
        Expected(
            id="f6f4c205-5fae-4329-a6bc-2bb8bbddd808", cwd=SHOP, prompts=RESUMED, calls=DELEGATING
        ),
        subagent("ab7ddcb", "f6f4c205-5fae-4329-a6bc-2bb8bbddd808", AUDIT, calls=("Bash",)),
    ),
    case(
        "2.0.50",
        Expected(id=FLAT, cwd=SHOP, prompts=RESUMED, calls=DELEGATING),
        Expected(id=EMPTY, title=None, cwd=None, prompts=()),
        subagent("a5eec9f4", FLAT, calls=("Bash",)),
        subagent("44c3a013", FLAT),
        subagent("4e0cce5a", FLAT),
        subagent("05fe7927", EMPTY),
        subagent("57bec2fc", EMPTY),
    ),
    case(
        "1.0.100",
        Expected(
            id="23bab6b6-9c01-4705-8e9a-93ebefddf6de",
            cwd=SHOP,
            prompts=(QUANTITIES,),
            calls=DELEGATING,
            inline_prompts=(AUDIT,),
            inline_calls=1,
        ),
        Expected(
            id="2107bce6-b982-4a6d-8df0-f51ce8fce079", cwd=SHOP, prompts=RESUMED, calls=DELEGATING
        ),
    ),
]
