UPDATE lode_run
SET status = ?2, stop_reason = ?3, seconds = ?4, last_id = ?5, patterns = ?6, rules = ?7, anomalies = ?8,
    notes = ?9, highlights = ?10, highlight_details = ?11, frequent_patterns = ?12, alpha = ?13,
    significant_patterns = ?14, significant_rules = ?15, updated_at = datetime()
WHERE id = ?1
