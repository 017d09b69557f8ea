-- Rows as the release with this migration wrote them. Every later release must read them.
UPDATE environments SET alerted = '{"on-call":[{"trouble":"dead","ids":["sg-0f55e44d33c22b11a"]}]}';
INSERT INTO sessions VALUES ('5e55', 'maintainer', '00', '{"readable":[7],"writable":[]}', 1798588800000, 1798588920000, 1798617600000);
INSERT INTO alerts (receiver, repository, environment, body, created_at, due_at) VALUES ('on-call', 7, 'dev', '{"text":"dead"}', 1798588800000, 1798588800000);
INSERT INTO replacements VALUES (7, 'dev', 'sg-0f55e44d33c22b11a', 'sg-0a11b22c33d44e55f', 'securityGroup edge', 1, 3, 1798588800000);
