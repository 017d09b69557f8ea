-- The order of the queue, so that a claim reads only the first jobs in line.
CREATE INDEX jobs_in_line ON jobs ((due_at - lead_time), repository, kind);

-- One row: when a server last started. Refreshes are counted from then, so that they come together.
CREATE TABLE refresh_clock (
    started_at BIGINT NOT NULL
);
INSERT INTO refresh_clock VALUES (0);
