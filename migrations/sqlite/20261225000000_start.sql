-- Times are milliseconds since 1970. Empty text stands for "none".

CREATE TABLE repositories (
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL,
    owner BIGINT NOT NULL,
    installation BIGINT NOT NULL,
    -- Why no work is done on it, such as its being archived.
    dormant TEXT NOT NULL DEFAULT '',
    -- Why its last scan failed.
    problem TEXT NOT NULL DEFAULT ''
);

CREATE TABLE jobs (
    repository BIGINT NOT NULL,
    kind TEXT NOT NULL,
    subject TEXT NOT NULL,
    requested BIGINT NOT NULL DEFAULT 1,
    completed BIGINT NOT NULL DEFAULT 0,
    -- The value of `requested` after the last forced request.
    forced BIGINT NOT NULL DEFAULT 0,
    reason TEXT NOT NULL,
    due_at BIGINT NOT NULL,
    -- How much earlier than its due time it stands in line.
    lead_time BIGINT NOT NULL DEFAULT 0,
    -- Runs in a row that called for another soon.
    attempts BIGINT NOT NULL DEFAULT 0,
    -- Runs that were started since one ended.
    starts BIGINT NOT NULL DEFAULT 0,
    lease TEXT NOT NULL DEFAULT '',
    lease_until BIGINT NOT NULL DEFAULT 0,
    seen TEXT NOT NULL DEFAULT '',
    memory TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (repository, kind, subject)
);
CREATE INDEX jobs_by_due ON jobs (due_at);

CREATE TABLE environments (
    repository BIGINT NOT NULL,
    name TEXT NOT NULL,
    account TEXT NOT NULL,
    region TEXT NOT NULL,
    branch TEXT NOT NULL,
    -- Those that its last run read, each between spaces.
    regions TEXT NOT NULL DEFAULT '',
    status TEXT NOT NULL DEFAULT 'pending',
    dead_ids BIGINT NOT NULL DEFAULT 0,
    checked_at BIGINT NOT NULL DEFAULT 0,
    outcome TEXT NOT NULL DEFAULT '{}',
    report_digest TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (repository, name)
);

-- Apart from its environment, because it is large and seldom changes.
CREATE TABLE reports (
    repository BIGINT NOT NULL,
    environment TEXT NOT NULL,
    report TEXT NOT NULL,
    PRIMARY KEY (repository, environment)
);

CREATE TABLE runs (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    repository BIGINT NOT NULL,
    environment TEXT NOT NULL,
    reason TEXT NOT NULL,
    ended_at BIGINT NOT NULL,
    outcome TEXT NOT NULL,
    report TEXT NOT NULL
);
CREATE INDEX runs_by_environment ON runs (repository, environment, id);

CREATE TABLE dispatches (
    id TEXT PRIMARY KEY,
    repository BIGINT NOT NULL,
    environment TEXT NOT NULL,
    forced BIGINT NOT NULL,
    caller TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    -- 1 once a scan has made its targets, or has failed it.
    opened BIGINT NOT NULL DEFAULT 0,
    error TEXT NOT NULL DEFAULT ''
);
CREATE INDEX dispatches_by_repository ON dispatches (repository, opened);

CREATE TABLE dispatch_targets (
    dispatch TEXT NOT NULL,
    repository BIGINT NOT NULL,
    environment TEXT NOT NULL,
    -- The first run whose `requested` is at least this answers it.
    ticket BIGINT NOT NULL,
    outcome TEXT NOT NULL DEFAULT '',
    PRIMARY KEY (dispatch, environment)
);
CREATE INDEX dispatch_targets_by_environment ON dispatch_targets (repository, environment);
