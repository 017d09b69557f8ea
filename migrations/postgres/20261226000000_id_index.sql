-- The ids themselves are in each environment's report. This is what finds and counts them.

-- When the report's ids were last read. It is less than `checked_at` after a run that did not get that far.
ALTER TABLE environments ADD COLUMN indexed_at BIGINT NOT NULL DEFAULT 0;
ALTER TABLE environments ADD COLUMN indexed_commit TEXT NOT NULL DEFAULT '';
-- JSON. Empty until a run has read the ids.
ALTER TABLE environments ADD COLUMN id_counts TEXT NOT NULL DEFAULT '';

-- Apart from the reports, so that a search reads only the reports that can match.
CREATE TABLE id_terms (
    repository BIGINT NOT NULL,
    environment TEXT NOT NULL,
    -- Every text by which one of its ids can be found, in lower case, each between line breaks.
    terms TEXT NOT NULL,
    PRIMARY KEY (repository, environment)
);
