-- Rows as the release with this migration wrote them. Every later release must read them.
INSERT INTO repositories (id, name, owner, installation) VALUES (7, 'acme/gitops', 1, 2);
INSERT INTO jobs (repository, kind, subject, requested, completed, forced, reason, due_at, lead_time, seen, memory)
VALUES (7, 'sync', 'dev', 4, 3, 4, 'dispatch', 1, 600000, 'main 0 ', '{"force":"no"}');
INSERT INTO environments (repository, name, account, region, branch, regions, status, checked_at, outcome)
VALUES (7, 'dev', '111111111111', 'eu-west-1', 'arnsync/dev', ' eu-west-1 ', 'proposed', 1798156800000,
    '{"status":"proposed","action":"opened","summary":"1 changed","pullRequest":{"number":3,"url":"https://example.com/3"}}');
INSERT INTO reports VALUES (7, 'dev',
    '{"files":[{"path":"a.yaml","state":"current","lookups":[{"lookup":"vpc main","line":1,"values":["vpc-0123abcd"]}]}]}');
INSERT INTO runs (repository, environment, reason, ended_at, outcome, report) VALUES (7, 'dev', 'push', 1798156800000,
    '{"status":"dead","action":"updated","deadIds":1,"stages":[{"name":"Fetch","milliseconds":12}]}',
    '{"files":[{"path":"a.yaml","state":"changed","cause":"recreated","dead":["vpc-0123abcd"]}]}');
INSERT INTO dispatches (id, repository, environment, forced, caller, created_at, opened)
VALUES ('aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa', 7, '', 1, 'token', 1798156800000, 1);
INSERT INTO dispatch_targets (dispatch, repository, environment, ticket) VALUES ('aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa', 7, 'dev', 4);
