"""Peer: DuckDB, which splits files among its threads. Usage: with_duckdb.py HOME [LONGEST_LINE]"""

import os
import sys

import duckdb

DEFAULT_LINE_BYTES = 16 << 20

FILES = """
    SELECT filename AS path, count(*) AS records,
        coalesce(list(DISTINCT {session}) FILTER ({session} IS NOT NULL), []) AS sessions,
        coalesce(list(DISTINCT {cwd}) FILTER ({cwd} IS NOT NULL), []) AS cwds
    FROM read_ndjson({files}, columns = {columns}, filename = true,
        hive_partitioning = false, maximum_object_size = {limit})
    GROUP BY filename
"""
CLIENTS = {
    ".claude/projects": {
        "columns": "{sessionId: 'VARCHAR', cwd: 'VARCHAR'}",
        "session": "sessionId",
        "cwd": "cwd",
    },
    ".codex/sessions": {
        "columns": "{type: 'VARCHAR', payload: 'STRUCT(id VARCHAR, cwd VARCHAR)'}",
        "session": "if(type = 'session_meta', payload.id, NULL)",
        "cwd": "payload.cwd",
    },
}


def scan(home: str, longest_line: int) -> str:
    limit = max(longest_line + 1, DEFAULT_LINE_BYTES)
    selects = [
        FILES.format(files="'{}/**/*.jsonl'".format(root.replace("'", "''")), limit=limit, **names)
        for folder, names in CLIENTS.items()
        if os.path.isdir(root := os.path.join(home, folder))
    ]
    # Everything needed is built in, and a benchmark must not reach for the network.
    database = duckdb.connect(
        config={"preserve_insertion_order": False, "autoinstall_known_extensions": False}
    )
    database.execute("SET enable_progress_bar = false")
    query = f"SELECT to_json({{files: list(file)}}) FROM ({' UNION ALL '.join(selects)}) file"
    return str(database.execute(query).fetchall()[0][0])


if __name__ == "__main__":
    sys.stdout.write(scan(sys.argv[1], int(sys.argv[2]) if sys.argv[2:] else 0))
