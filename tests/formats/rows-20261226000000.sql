-- Rows as the release with this migration wrote them. Every later release must read them.
INSERT INTO environments (repository, name, account, region, branch, status, dead_ids, checked_at, outcome,
    indexed_at, indexed_commit, id_counts)
VALUES (7, 'qa', '111111111111', 'eu-west-1', 'arnsync/qa', 'dead', 1, 1798243200000,
    '{"status":"dead","deadIds":1,"coverage":{"kept":0,"watched":1,"unchecked":0,"reasons":{},"unsearchedFiles":[]}}',
    1798243200000, 'cccccccccccccccccccccccccccccccccccccccc',
    '{"states":{"dead":1},"kept":0,"watched":1,"unsearchedFiles":0}');
INSERT INTO reports VALUES (7, 'qa', '{"files":[],
    "ids":[{"id":"sg-0123abcd","kind":"securityGroup","name":"edge","file":"qa/.env","line":4,"state":"dead",
        "keptBy":null,"note":"AWS no longer has it"}],
    "coverage":{"kept":0,"watched":1,"unchecked":0,"reasons":{},"unsearchedFiles":[]}}');
INSERT INTO id_terms VALUES (7, 'qa', '
edge
qa/.env
securitygroup
sg-0123abcd
state:dead
');
