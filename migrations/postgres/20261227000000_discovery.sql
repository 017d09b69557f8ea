-- The repositories that the App is installed on, but that no grant covers. Only their names are kept.
CREATE TABLE ungranted (
    id BIGINT PRIMARY KEY,
    name TEXT NOT NULL,
    owner BIGINT NOT NULL,
    installation BIGINT NOT NULL
);

-- One row, about the last attempt to list the App's repositories.
CREATE TABLE discovery (
    -- When GitHub last gave the whole list.
    listed_at BIGINT NOT NULL DEFAULT 0,
    install_url TEXT NOT NULL DEFAULT '',
    -- Why the last attempt failed.
    problem TEXT NOT NULL DEFAULT ''
);
INSERT INTO discovery (listed_at) VALUES (0);
