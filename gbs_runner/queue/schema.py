"""The tables of a job store. A new store is made as format 1, and takes the same steps from there as an old one."""

_FORMAT_1 = """
CREATE TABLE tasks (
    id TEXT PRIMARY KEY, identity TEXT NOT NULL, family TEXT NOT NULL, name TEXT NOT NULL,
    source TEXT NOT NULL, experiment TEXT NOT NULL
);
CREATE INDEX tasks_by_family ON tasks (family);
CREATE TABLE batches (
    id INTEGER PRIMARY KEY, task TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    first_shot INTEGER NOT NULL, shots INTEGER NOT NULL, state TEXT NOT NULL DEFAULT 'queued',
    job_name TEXT, job_id TEXT, jobs INTEGER NOT NULL DEFAULT 0, settled_at REAL NOT NULL DEFAULT 0, error TEXT,
    runner TEXT, bytes INTEGER NOT NULL DEFAULT 0, certificate TEXT,
    UNIQUE (task, first_shot)
);
CREATE INDEX unfinished_batches ON batches (state) WHERE state != 'done';
CREATE TABLE history (
    batch INTEGER NOT NULL REFERENCES batches ON DELETE CASCADE,
    time REAL NOT NULL, step TEXT NOT NULL, outcome TEXT NOT NULL, detail TEXT NOT NULL
);
CREATE INDEX history_by_batch ON history (batch);
CREATE TABLE certificates (id TEXT PRIMARY KEY, content TEXT NOT NULL);
CREATE TABLE devices (name TEXT PRIMARY KEY, profile TEXT NOT NULL);
CREATE TABLE summaries (
    task TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE, recipe TEXT NOT NULL, content BLOB NOT NULL,
    PRIMARY KEY (task, recipe)
)
"""

# Format 1 knew only the name of a task's first experiment, and called a batch failed when only its download had.
_FORMAT_2 = """
CREATE TABLE uses (
    task TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE, experiment TEXT NOT NULL, origin TEXT NOT NULL,
    PRIMARY KEY (task, experiment, origin)
) WITHOUT ROWID;
INSERT INTO uses SELECT id, experiment, '' FROM tasks;
CREATE TABLE anchors (
    task TEXT NOT NULL REFERENCES tasks ON DELETE CASCADE,
    graph TEXT NOT NULL, setting TEXT NOT NULL, scale REAL NOT NULL, modes TEXT NOT NULL,
    PRIMARY KEY (task, graph)
);
CREATE INDEX anchors_by_graph ON anchors (graph);
CREATE TABLE doubts (file TEXT PRIMARY KEY, settled INTEGER NOT NULL DEFAULT 0);
UPDATE batches SET state = 'unfetched'
    WHERE state = 'failed' AND job_id IS NOT NULL AND error NOT LIKE 'job ' || job_id || ' failed%'
"""

STEPS = [script.split(";") for script in (_FORMAT_1, _FORMAT_2)]
"""`STEPS[n]` takes a store from format n to the next."""
VERSION = len(STEPS)
