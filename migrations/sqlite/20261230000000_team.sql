-- The environment's last run failed. Its status does not tell that while it has a dead id.
ALTER TABLE environments ADD COLUMN failed BIGINT NOT NULL DEFAULT 0;
-- The number of its open pull request, or 0.
ALTER TABLE environments ADD COLUMN open_pull BIGINT NOT NULL DEFAULT 0;
-- JSON: the trouble that each receiver of alerts has been told about.
ALTER TABLE environments ADD COLUMN alerted TEXT NOT NULL DEFAULT '';

-- Who is signed in to the dashboard. Without a session's cookie, its row gives access to nothing.
CREATE TABLE sessions (
    -- A hash of the cookie.
    id TEXT PRIMARY KEY,
    -- The person's GitHub login. Empty for a sign-in with a token.
    login TEXT NOT NULL,
    -- The person's GitHub token, encrypted with the cookie, or the cookie, signed with the server's token.
    credential TEXT NOT NULL,
    -- JSON: the repositories that the person may read and write.
    access TEXT NOT NULL,
    checked_at BIGINT NOT NULL,
    next_check_at BIGINT NOT NULL,
    expires_at BIGINT NOT NULL
);

-- Alerts that are not delivered yet.
CREATE TABLE alerts (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    receiver TEXT NOT NULL,
    repository BIGINT NOT NULL,
    environment TEXT NOT NULL,
    body TEXT NOT NULL,
    created_at BIGINT NOT NULL,
    -- A replica moves this ahead while it tries to deliver.
    due_at BIGINT NOT NULL,
    attempts BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX alerts_by_environment ON alerts (receiver, repository, environment, id);

-- Each time that a lookup gave another id than the files held.
CREATE TABLE replacements (
    repository BIGINT NOT NULL,
    environment TEXT NOT NULL,
    old_id TEXT NOT NULL,
    new_id TEXT NOT NULL,
    lookup TEXT NOT NULL,
    -- 1 if the old id was dead.
    recreated BIGINT NOT NULL,
    -- The number of the pull request that proposed the repair, or 0.
    pull BIGINT NOT NULL,
    noticed_at BIGINT NOT NULL,
    PRIMARY KEY (repository, environment, old_id, new_id)
);
