-- Rows as the release with this migration wrote them. Every later release must read them.
INSERT INTO ungranted (id, name, owner, installation) VALUES (8, 'acme/website', 1, 2);
UPDATE discovery SET listed_at = 1798329600000, install_url = 'https://github.com/apps/arnsync/installations/new';
