-- Rows as the release with this migration wrote them. Every later release must read them.
UPDATE refresh_clock SET started_at = 1798502400000;
